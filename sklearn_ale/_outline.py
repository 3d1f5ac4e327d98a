"""The steps from a plan to its effects, which every entry point takes."""

from ._analyses import comparisons, folds, interactions, refits
from ._explain.finishing import finish
from ._explain.pairs import keep_strongest
from ._explain.plan import Plan
from ._explain.scanning import Scan, scan_plan
from ._result.bunch import ALEResult

# Groups come before the bands of folds and refits, which every group gets too.
ANALYSES = (interactions, comparisons, folds, refits)


def explain(plan: Plan) -> tuple[list[ALEResult], Scan]:
    """An effect for each of the plan's terms, and then for its strongest candidates."""
    steps = [step for analysis in ANALYSES if (step := analysis.prepare(plan))]
    scan, estimates = keep_strongest(scan_plan(plan))
    effects = finish(scan, estimates)
    for step in steps:
        effects = step(scan, effects)
    return [effects[term] for term in scan.plan.terms], scan
