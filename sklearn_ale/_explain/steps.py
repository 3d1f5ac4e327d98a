"""The steps from a study to its effects, which every entry point takes."""

from collections.abc import Sequence
from typing import Any

from .._data.sample import Sample
from .._grid.axis import Axis, Term
from .._grid.coarse import coarse_axis
from .._result.effect import Effect
from .._scan.points import in_row_order, keep_rows, remembering
from .._scan.scanner import Scanner, Task
from . import compare, folds, refits
from .effects import make_effects
from .estimates import Estimates
from .observed import add_observed, observed_task
from .options import Options
from .regions import RegionFinder
from .study import Entries, Study
from .totals import add_heterogeneity
from .training import Training

_REMEMBERED_VALUES, _BYTES_PER_OUTPUT = 1_000_000, 80


def explain(
    study: Study,
    entries: Entries,
    candidates: Sequence[tuple[int, ...]] = (),
    n_kept: int = 0,
    as_model: bool = False,
) -> tuple[list[Effect], Scanner]:
    """An effect for each entry, then for the `n_kept` strongest candidates.

    With `as_model` the effects are to add up to the model. The scanner then serves a
    later pass over the rows as they are, and has kept their predictions if they are
    few.
    """
    options = study.options
    terms = study.build_terms([*entries, *candidates])
    terms, pairs = terms[: len(entries)], terms[len(entries) :]
    training = Training(study) if options.n_refits else None
    coarse: dict[Term, Axis] = {
        term: coarse_axis(term[0]) for term in terms if len(term) == 1
    }
    scanner = study.scanner([*terms, *pairs], [(axis,) for axis in coarse.values()])
    remember = as_model and _are_few(scanner.sample, len(study.response.outputs))
    extras = _comparison_tasks(study, scanner, [*dict.fromkeys(terms)])
    extras |= {"unmoved": ((), keep_rows)} if remember else {}

    estimates = Estimates(scanner, options, terms, pairs, [*extras.values()])
    found = dict(zip(extras, estimates.further, strict=True))
    if remember:
        unmoved = in_row_order(found["unmoved"])
        found["unmoved"].clear()  # frees the pieces
    terms += estimates.strongest(pairs, n_kept)
    effects = make_effects(estimates, terms)
    kept = dict(zip(terms, effects, strict=True))
    views = [(estimates, kept)]
    if study.finds_regions and coarse:
        views += RegionFinder(study, scanner).add_regions(kept, coarse, as_model)
    add_heterogeneity(scanner, kept, coarse, study.other_features())

    _add_comparisons(scanner, kept, found, options)
    if study.folds is not None:
        for effect in kept.values():
            folds.turn_groups_into_band(effect)
    if training is not None:
        refits.add_bands(study, training, views)
    for effect in effects:
        effect.target_name = study.target_name
    return effects, remembering(scanner, unmoved) if remember else scanner


def _are_few(sample: Sample, n_outputs: int) -> bool:
    """Whether the rows' predictions take little memory, outright or beside X."""
    is_narrow = n_outputs <= max(sample.table.row_bytes // _BYTES_PER_OUTPUT, 1)
    return is_narrow or len(sample) * n_outputs <= _REMEMBERED_VALUES


def _comparison_tasks(
    study: Study, scanner: Scanner, terms: list[Term]
) -> dict[str, Task]:
    tasks = {}
    if "marginal" in study.options.comparisons:
        tasks["marginal"] = compare.marginal_task(terms)
    if "observed" in study.options.comparisons:
        tasks["observed"] = observed_task(
            terms, study.response, scanner.sample, study.y
        )
    return tasks


def _add_comparisons(
    scanner: Scanner,
    effects: dict[Term, Effect],
    found: dict[str, Any],
    options: Options,
) -> None:
    if "marginal" in found:
        compare.add_marginals([*effects.items()], found["marginal"])
    if "observed" in found:
        add_observed(effects, found["observed"], scanner.sample.weight_scale)
    if "pd" in options.comparisons:
        compare.add_partial_dependence(scanner, [*effects.items()])
