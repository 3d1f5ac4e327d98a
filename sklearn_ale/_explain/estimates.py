"""From the sums of the first scan to finished estimates, and the choice of pairs."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from .._data.sample import Sample
from .._data.thinning import in_order
from .._estimate.cells import Cells
from .._estimate.estimate import Estimate
from .._estimate.jackknife import count_folds
from .._estimate.margins import Margins, exact_margins, fold_margins
from .._estimate.noise import Noise
from .._estimate.spread import importance
from .._estimate.tally import sum_predictions, tally_effect, tally_folds, variance_of
from .._grid.axis import Term
from .._grid.neighbours import step_shares
from .._result.effect import overall
from .._scan.scanner import Scanner, Task
from .borrowing import Recipe, by_recipe, recipe_of, steady_estimates
from .options import Options

# Windows rarely make a surface stronger than it first looked, and never by much.
_SCREEN_MARGIN = 1.25
# The most points of a pair whose band is exact. Folds are faster beyond.
_EXACT_POINTS = 100
Recipes = dict[tuple[Term, int | None], Recipe]


class Estimates:
    """Scans `terms` and `candidates`. The sums of `further` tasks are in `further`.

    With `recipes` from another model's estimates, these borrow exactly as those did.
    """

    def __init__(
        self,
        scanner: Scanner,
        options: Options,
        terms: Sequence[Term],
        candidates: Sequence[Term] = (),
        further: Sequence[Task] = (),
        recipes: Recipes | None = None,
    ) -> None:
        self.options, self._given = options, recipes
        self.recipes: Recipes = {}
        self.has_clusters = scanner.sample.units is not None
        self.scanner = scanner
        every = list(dict.fromkeys([*terms, *candidates]))
        if not self.has_clusters and any(map(self._needs_folds, every)):
            order = in_order(scanner.row_keys, scanner.sample.weights)
            self.scanner = scanner.relabelled(units=np.argsort(order))
        tasks = {("tally", term): self._reducer(term) for term in every}
        if options.is_steady and recipes is None:
            tasks |= {("spread", term): sum_predictions for term in every}
        tasks |= {
            ("folds", t): self._fold_reducer(t) for t in terms if self._needs_folds(t)
        }
        sums = self.scanner.scan(
            [*((key[1], own) for key, own in tasks.items()), *further]
        )
        self._sums, self.further = (
            dict(zip(tasks, sums, strict=False)),
            sums[len(tasks) :],
        )
        self._n_groups = len(scanner.sample.group_labels) or 1
        self._chosen: dict[Term, Estimate] = {}
        self._pooled: dict[Term, Estimate] = {}
        self._cells: dict[Term, Cells] = {}

    def _needs_folds(self, term: Term) -> bool:
        is_large = (
            len(term) == 2 and prod(axis.n_points for axis in term) > _EXACT_POINTS
        )
        return self.options.has_row_band and (self.has_clusters or is_large)

    def _reducer(self, term: Term) -> Any:
        # Unweighted rows that are in one cell each show their noise without products.
        is_plain = self.scanner.sample.weights is None
        is_plain &= not any(axis.is_categorical for axis in term)
        for_noise = self.options.is_steady and not is_plain and self._given is None
        for_band = self.options.has_row_band and not self._needs_folds(term)
        return partial(tally_effect, with_products=for_noise or for_band)

    def _fold_reducer(self, term: Term) -> Any:
        sample = self.scanner.sample
        assert sample.units is not None
        n_folds = count_folds(
            term, len(sample.group_labels) or 1, sample.units.max() + 1
        )
        return partial(tally_folds, n_folds=n_folds)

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
        if self._given is not None:
            recipes = [self._given[term, group] for term in terms]
            first = [
                self._first(t, group, own.shares)
                for t, own in zip(terms, recipes, strict=True)
            ]
            return by_recipe(self.scanner, rows, first, recipes)
        first = [
            self._first(term, group, self._shares(term, group, rows)) for term in terms
        ]
        spreads = [variance_of(self._sums["spread", term]) for term in terms]
        found = steady_estimates(self.scanner, rows, first, spreads)
        if self.options.n_refits:
            self.recipes |= {(own.cells.axes, group): recipe_of(own) for own in found}
        return found

    def margins(self, estimate: Estimate, group: int | None) -> Margins:
        """The reach of the band for the sampling of rows."""
        term, level, rows = (
            estimate.cells.axes,
            self.options.confidence_level,
            self.rows(group),
        )
        assert level is not None
        if not self._needs_folds(term):
            return exact_margins(
                estimate, level, rows.weights if self.options.is_steady else None
            )
        if (
            "folds",
            term,
        ) not in self._sums:  # a candidate, which was not sure to be kept
            (self._sums["folds", term],) = self.scanner.scan(
                [(term, self._fold_reducer(term))]
            )
        parts = np.split(self._sums["folds", term], self._n_groups, axis=1)
        sums = np.sum(parts, axis=0) if group is None else parts[group]
        assert rows.units is not None
        return fold_margins(estimate, level, sums, rows.units % sums.shape[-1])

    def _tally(self, term: Term, group: int | None) -> Any:
        parts = self._sums["tally", term].split(self._n_groups)
        return sum(parts[1:], parts[0]) if group is None else parts[group]

    def _shares(self, term: Term, group: int | None, rows: Sample) -> Any:
        """For a pair, the rows behind each step of its curves under the steady rule."""
        if len(term) == 1:
            return None
        cells = self._cells_of(term, group)
        if not (cells.n_cells and self._tally(term, group).weight[cells.bins].any()):
            return None
        return [
            step_shares(term[0], term[1], rows),
            step_shares(term[1], term[0], rows),
        ]

    def _first(
        self, term: Term, group: int | None = None, shares: Any = None
    ) -> Estimate:
        """The estimate from each cell's own rows."""
        cells, pooled = self._cells_of(term, group), None
        if group is not None and not self.options.is_steady:
            if term not in self._pooled:
                self._pooled[term] = Estimate(cells, self._tally(term, None))
            pooled = self._pooled[term]
        tally = self._tally(term, group)
        return Estimate(cells, tally, group is not None, pooled, shares)

    def _cells_of(self, term: Term, group: int | None) -> Cells:
        """Groups share them. Those of a mere candidate are not worth keeping."""
        cells = self._cells.get(term) or Cells(term, self.options.center)
        return cells if group is None else self._cells.setdefault(term, cells)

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
