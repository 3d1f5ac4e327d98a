"""Keras, whose `predict` by default shows progress and takes 32 rows at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..adapter import Adapter, inherits


class Keras(Adapter):
    def methods(self, model: Any) -> dict[str, Callable[[Any], Any] | None]:
        if not inherits(model, "Model"):
            return super().methods(model)
        return {"predict": partial(model.predict, batch_size=4096, verbose=0)}


ADAPTER = Keras()
