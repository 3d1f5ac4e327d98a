"""Predict a plan's moved rows, and keep their sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from .._data.sample import Sample
from .._estimate.accumulation import Averages, Estimate
from .._estimate.cells import Cells
from .._estimate.jackknife import count_blocks
from .._estimate.steady.borrowing import most_borrowed, steady_estimates
from .._estimate.steady.lenders import Pool
from .._estimate.tally import Tally, tally_effect
from .._grid.axis import Term
from .._predictors.base import count_stops
from .._scan.points import in_row_order, keep_rows, remembering
from .._scan.scanner import Reducer, Scanner, Task
from .._scan.workers import Workers
from .labels import Grouping
from .plan import Plan

# The rows' own predictions are kept if they are few, outright or beside X.
_REMEMBERED_VALUES, _BYTES_PER_OUTPUT = 1_000_000, 80


@dataclass(frozen=True)
class Scan:
    """The sums of some terms, for each fold and each group of the plan."""

    plan: Plan
    scanner: Scanner
    tallies: Mapping[Term, Tally]
    # A scanner for the rows as they are, which may remember their predictions.
    unmoved: Scanner

    def rows(self, fold: int | None = None, group: int | None = None) -> Sample:
        """Those of a fold and a group. None stands for all."""
        sample = self.plan.sample
        pairs = (sample.folds, fold), (sample.groups, group)
        masks = [codes == wanted for codes, wanted in pairs if wanted is not None]
        return sample.subset(np.flatnonzero(np.all(masks, axis=0))) if masks else sample

    def averages(
        self, term: Term, fold: int | None = None, group: int | None = None
    ) -> Averages:
        options, is_wanted = self.plan.options, np.zeros(_strata(self.plan), dtype=bool)
        is_wanted[tuple(slice(None) if i is None else i for i in (fold, group))] = True
        tally = self.tallies[term].of_strata(is_wanted)
        is_part = (fold, group) != (None, None)
        if is_part and not options.is_steady:
            pooled = self.averages(term)
            return Averages(pooled.cells, tally, is_part, pooled)
        return Averages(Cells(term, options.center), tally, is_part)

    def estimates(
        self, terms: Sequence[Term], fold: int | None = None, group: int | None = None
    ) -> list[Estimate]:
        """Under the steady rule, these terms borrow rows in the same further scans."""
        averages = [self.averages(term, fold, group) for term in terms]
        if not self.plan.options.is_steady:
            return list(map(Estimate, averages))
        rows, keys = self.rows(fold, group), self.plan.row_keys()
        keys = keys if rows.ids is None else keys[rows.ids]
        return steady_estimates(
            self.scanner, Pool(rows, keys, self.plan.scores), averages
        )


def scan_plan(plan: Plan, workers: Workers | None = None) -> Scan:
    """The first pass over the rows, for which the model is read and checked."""
    options, terms = plan.options, [*plan.terms, *plan.candidates]
    workers = workers or Workers(
        plan.responses[0].model, options.n_jobs, options.verbose
    )
    scanner = Scanner(
        plan.responses, plan.sample, terms, options.method, options.batch_size, workers
    )
    scanner = scanner.ready_for(len(plan.sample) * count_stops(terms))
    scan = _scan(plan, scanner, remember=plan.as_model and _are_few(plan))
    if not options.is_steady:
        return scan
    # Only a model whose rows disagree has noise for the steady rule to remove.
    noisy = [k for k, t in scan.tallies.items() if t.scatter.max() > t.rounding**2]
    n_later = sum(most_borrowed(term, len(plan.sample)) for term in noisy)
    n_later *= prod(1 + n * (n > 1) for n in _strata(plan))  # each part borrows too
    return replace(scan, scanner=scan.scanner.ready_for(n_later))


def scan_again(scan: Scan, terms: Sequence[Term], grouping: Grouping | None) -> Scan:
    """Some of the terms, with the rows grouped in another way."""
    plan = replace(scan.plan, terms=terms, candidates=(), grouping=grouping)
    sample = replace(plan.sample, groups=grouping.codes if grouping else None)
    return _scan(replace(plan, sample=sample), scan.scanner)


def _scan(plan: Plan, scanner: Scanner, remember: bool = False) -> Scan:
    # Most candidates will be dropped, and are not worth the sums for a band.
    reducers = {term: _reducer(plan, term, False) for term in plan.candidates}
    reducers |= {t: _reducer(plan, t, plan.options.has_row_band) for t in plan.terms}
    tasks: list[Task] = [*reducers.items(), *[((), keep_rows)] * remember]
    sums, scanner = scanner.scan_and_adapt(tasks, plan.sample)
    unmoved = remembering(scanner, in_row_order(sums.pop())) if remember else scanner
    return Scan(plan, scanner, dict(zip(reducers, sums, strict=True)), unmoved)


def _reducer(plan: Plan, term: Term, for_band: bool) -> Reducer:
    strata, n_blocks = _strata(plan), 0
    if for_band:
        n_blocks = count_blocks(term, plan.n_outputs * strata[1], for_band=True)
    elif plan.options.is_steady:
        n_blocks = count_blocks(term, plan.n_outputs, for_band=False)
    return partial(tally_effect, strata=strata, n_blocks=n_blocks, for_band=for_band)


def _strata(plan: Plan) -> tuple[int, int]:
    return len(plan.responses), len(plan.grouping.labels) if plan.grouping else 1


def _are_few(plan: Plan) -> bool:
    is_narrow = plan.n_outputs <= max(
        plan.sample.table.row_bytes // _BYTES_PER_OUTPUT, 1
    )
    return is_narrow or len(plan.sample) * plan.n_outputs <= _REMEMBERED_VALUES
