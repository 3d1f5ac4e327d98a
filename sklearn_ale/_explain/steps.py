"""The steps from a study to its effects, which every entry point takes."""

from collections.abc import Sequence

from .._result.effect import Effect
from .._scan.points import in_row_order, keep_rows, remembering
from .._scan.scanner import Scanner, Task
from . import compare, folds, refits
from .effects import make_effects
from .estimates import Estimates
from .study import Entries, Study

_REMEMBERED_VALUES = 1_000_000


def explain(
    study: Study,
    entries: Entries,
    candidates: Sequence[tuple[int, ...]] = (),
    n_kept: int = 0,
    remember: bool = False,
) -> tuple[list[Effect], Scanner]:
    """An effect for each entry, then for the `n_kept` strongest candidates.

    The scanner serves a later pass over the rows as they are. With `remember`, it does
    not predict them again if they are few enough to keep.
    """
    options = study.options
    terms = study.build_terms([*entries, *candidates])
    bootstrap = refits.Bootstrap(study) if options.n_refits else None
    scanner = study.scanner(terms)
    n_values = len(scanner.sample) * len(study.response.outputs)
    remember &= n_values <= _REMEMBERED_VALUES
    extras: dict[str, Task] = {"unmoved": ((), keep_rows)} if remember else {}
    if "marginal" in options.comparisons:
        extras["marginal"] = compare.marginal_task(terms)

    estimates = Estimates(scanner, options, [*extras.values()])
    found = dict(zip(extras, estimates.further, strict=True))
    terms = terms[: len(entries)] + estimates.strongest(terms[len(entries) :], n_kept)
    effects = make_effects(estimates, terms)
    kept = list(zip(terms, effects, strict=True))

    if "marginal" in found:
        compare.add_marginals(kept, found["marginal"])
    if "pd" in options.comparisons:
        compare.add_partial_dependence(scanner, kept)
    if study.folds is not None:
        for effect in dict.fromkeys(effects):
            folds.turn_groups_into_band(effect)
    if bootstrap is not None:
        refits.add_bands(study, bootstrap, kept)
    if remember:
        scanner = remembering(scanner, in_row_order(found["unmoved"]))
    return effects, scanner
