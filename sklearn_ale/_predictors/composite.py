"""A model made of models: its members' predictions, and then a cheap last step."""

from collections.abc import Iterable, Sequence

import numpy as np

from .._data.sample import Sample
from .._grid.placing import Moving
from .._models.adapter import Blend
from .._models.response import Response
from .base import Answers, Placements, Predictor


class CompositePredictor(Predictor):
    def __init__(
        self, response: Response, blend: Blend, members: Sequence[Predictor]
    ) -> None:
        self.response, self.finish, self.members = response, blend.finish, members
        self.name = f"members({', '.join(dict.fromkeys(own.name for own in members))})"
        self.reason = next((own.reason for own in members if own.reason), None)
        self.is_alarming = any(own.is_alarming for own in members)
        self.calls_model = any(own.calls_model for own in members)
        self.stops_at_once = min(own.stops_at_once for own in members)
        self.row_bytes = sum(own.row_bytes for own in members)
        self.kept_bytes = sum(own.kept_bytes for own in members)
        self.cost = sum(own.cost for own in members)
        self.shared_cost = sum(own.shared_cost for own in members)

    def can_move(self, term: Moving) -> bool:
        return all(own.can_move(term) for own in self.members)

    def predict(
        self, batch: Sample, placed: Iterable[Placements], max_rows: int
    ) -> Answers:
        placed = list(placed)
        answers = (own.predict(batch, placed, max_rows) for own in self.members)
        for placements, *by_member in zip(placed, *answers, strict=True):
            # To the last step, every stop of a row is a row.
            outputs = [np.moveaxis(values, -2, 0) for _, values in by_member]
            with np.errstate(all="ignore"):  # the scan reports what is not finite
                raw = self.finish([own.reshape(len(own), -1) for own in outputs])
            raw = np.moveaxis(raw.reshape(-1, *outputs[0].shape[1:]), 0, -2)
            yield placements, self.response.rescale(raw)
