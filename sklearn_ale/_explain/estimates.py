"""From the sums of the first scan to finished estimates, and the choice of pairs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._data.sample import Sample
from .._estimate.cells import Cells
from .._estimate.estimate import Estimate
from .._estimate.noise import Noise
from .._estimate.spread import importance
from .._estimate.tally import sum_predictions, tally_effect, variance_of
from .._grid.axis import Term
from .._grid.neighbours import step_shares
from .._result.effect import overall
from .._scan.scanner import Scanner, Task
from .borrowing import steady_estimates
from .options import Options

# Windows rarely make a surface stronger than it first looked, and never by much.
_SCREEN_MARGIN = 1.25


class Estimates:
    """Scans the scanner's terms. The sums of any `further` tasks are in `further`."""

    def __init__(
        self, scanner: Scanner, options: Options, further: Sequence[Task] = ()
    ) -> None:
        self.scanner, self.options = scanner, options
        terms = list(dict.fromkeys(scanner.terms))
        tasks: list[Task] = [(term, self._reducer(term)) for term in terms]
        tasks += [(term, sum_predictions) for term in terms if options.is_steady]
        sums = scanner.scan([*tasks, *further])
        self.further = sums[len(tasks) :]
        n_groups = len(scanner.sample.group_labels) or 1
        self._tallies = {
            t: own.split(n_groups) for t, own in zip(terms, sums, strict=False)
        }
        self._spreads = dict(zip(terms, sums[len(terms) : len(tasks)], strict=False))
        self._chosen: dict[Term, Estimate] = {}

    def _reducer(self, term: Term) -> Any:
        # Unweighted rows that are in one cell each show their noise without products.
        is_plain = self.scanner.sample.weights is None
        is_plain &= not any(axis.is_categorical for axis in term)
        wanted = self.options.has_row_band or (self.options.is_steady and not is_plain)
        return partial(tally_effect, with_products=wanted)

    def rows(self, group: int | None) -> Sample:
        sample = self.scanner.sample
        return (
            sample
            if group is None
            else sample.subset(np.flatnonzero(sample.groups == group))
        )

    def finished(
        self, terms: Sequence[Term], group: int | None = None
    ) -> list[Estimate]:
        """The estimates from all rows or one group. Those that borrow share a scan."""
        if group is None and terms[0] in self._chosen and len(terms) == 1:
            return [self._chosen[terms[0]]]
        if not self.options.is_steady:
            return [self._first(term, group) for term in terms]
        rows = self.rows(group)
        first = [self._first(term, group, rows) for term in terms]
        spreads = [variance_of(self._spreads[term]) for term in terms]
        return steady_estimates(self.scanner, rows, first, spreads)

    def _first(
        self, term: Term, group: int | None = None, rows: Any = None
    ) -> Estimate:
        """The estimate from each cell's own rows. With `rows`, ready for windows."""
        parts, cells = self._tallies[term], Cells(term, self.options.center)
        tally = sum(parts[1:], parts[0]) if group is None else parts[group]
        pooled, shares = None, None
        if group is not None and not self.options.is_steady:
            pooled = self._first(term)
        has_cells = cells.n_cells and tally.weight[cells.bins].any()
        if rows is not None and len(term) == 2 and has_cells:
            shares = [step_shares(*term, rows), step_shares(*term[::-1], rows)]
        return Estimate(cells, tally, group is not None, pooled, shares)

    def strongest(self, pairs: Sequence[Term], n_kept: int) -> list[Term]:
        """Screen all pairs by the first scan, and judge the likely ones in full."""
        if not self.options.is_steady:
            return sorted(pairs, key=lambda pair: -_size(self._first(pair)))[:n_kept]
        screened = {pair: self._screen(pair) for pair in pairs}
        sizes: dict[Term, float] = {}
        n_judged = 0
        for pair in sorted(pairs, key=screened.__getitem__, reverse=True):
            bar = min(sizes.values()) if len(sizes) == n_kept else -1
            if _SCREEN_MARGIN * screened[pair][1] > bar and n_judged < 3 * n_kept + 10:
                (self._chosen[pair],), n_judged = self.finished([pair]), n_judged + 1
                sizes[pair] = _size(self._chosen[pair])
                if len(sizes) > n_kept:
                    weakest = min(reversed(sizes), key=sizes.__getitem__)
                    del sizes[weakest], self._chosen[weakest]
        return sorted(sizes, key=sizes.__getitem__, reverse=True)

    def _screen(self, pair: Term) -> tuple[float, float]:
        """A pair's importance without its noise, and with it."""
        estimate = self._first(pair)
        noisy = _size(estimate)
        if estimate.cell_weight.any():
            estimate.noise = Noise(estimate).of(estimate)
        return _size(estimate), noisy


def _size(estimate: Estimate) -> float:
    return overall(importance(estimate))
