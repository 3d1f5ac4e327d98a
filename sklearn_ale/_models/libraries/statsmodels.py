"""statsmodels' results. A formula says which columns matter, and which are levels."""

import re
from collections.abc import Sequence
from typing import Any

from ..adapter import Adapter


class Statsmodels(Adapter):
    def input_names(self, model: Any) -> Sequence[str] | None:
        terms, frame = _terms(model), getattr(_data(model), "frame", None)
        if not terms or frame is None:
            return None
        return [name for name in frame if re.search(_whole_word(name), terms)]

    def categorical_inputs(self, model: Any) -> Sequence[int]:
        wrapped = (
            rf"\bC\((Q\(.)?{_whole_word(n)}" for n in self.input_names(model) or []
        )
        return [i for i, own in enumerate(wrapped) if re.search(own, _terms(model))]


def _data(results: Any) -> Any:
    return getattr(getattr(results, "model", None), "data", None)


def _terms(results: Any) -> str:
    """The right-hand side of the formula, if there is one that lists its columns."""
    formula = getattr(_data(results), "formula", None)
    terms = formula.partition("~")[2] if isinstance(formula, str) else ""
    return "" if re.search(r"(^|[\s+])\.($|[\s+-])", terms) else terms


def _whole_word(name: Any) -> str:
    return rf"(?<!\w){re.escape(str(name))}(?!\w)"


ADAPTER = Statsmodels()
