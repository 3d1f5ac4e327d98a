"""Choose the strongest of many candidate pairs."""

from dataclasses import replace

from .._estimate.accumulation import Estimate
from .._estimate.importance import importance
from .._estimate.jackknife import with_noise
from .._grid.axis import Term
from .._result.bunch import overall
from .scanning import Scan, scan_again

# Borrowing rarely makes a surface stronger than it first looked, and never by much.
_SCREEN_MARGIN = 1.25


def keep_strongest(scan: Scan) -> tuple[Scan, dict[Term, Estimate]]:
    """The scan with its best candidates as terms, and the estimates already made."""
    plan, kept = scan.plan, _strongest(scan)
    tallies = {term: scan.tallies[term] for term in [*plan.terms, *kept]}
    plan = replace(plan, terms=[*plan.terms, *kept], candidates=())
    if kept and plan.options.has_row_band:
        tallies |= scan_again(scan, [*kept], plan.grouping).tallies
        kept = {}
    return replace(scan, plan=plan, tallies=tallies), kept


def _strongest(scan: Scan) -> dict[Term, Estimate]:
    """Screen all candidates by the first scan, and judge the likely ones in full."""
    n_kept = scan.plan.n_kept
    screened = {pair: _screen(scan, pair) for pair in scan.plan.candidates}
    kept: dict[Term, tuple[float, Estimate]] = {}
    n_judged = 0
    for pair in sorted(screened, key=screened.__getitem__, reverse=True):
        bar = min(size for size, _ in kept.values()) if len(kept) == n_kept else -1
        if _SCREEN_MARGIN * screened[pair][1] > bar and n_judged < 3 * n_kept + 10:
            (estimate,), n_judged = scan.estimates([pair]), n_judged + 1
            kept[pair] = overall(importance(estimate)), estimate
            kept = dict(sorted(kept.items(), key=lambda item: -item[1][0])[:n_kept])
    return {pair: estimate for pair, (_, estimate) in kept.items()}


def _screen(scan: Scan, pair: Term) -> tuple[float, float]:
    """A pair's importance without its noise, and with it."""
    estimate = Estimate(scan.averages(pair))
    noisy = overall(importance(estimate))
    if scan.plan.options.is_steady and estimate.averages.cell_weight.any():
        estimate = with_noise(estimate)
    return overall(importance(estimate)), noisy
