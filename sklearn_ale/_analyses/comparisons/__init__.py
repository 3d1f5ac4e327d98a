"""What `compare` adds to a curve: partial dependence, the M plot, and the outcomes."""

from functools import partial

import numpy as np

from ..._explain.finishing import Effects
from ..._explain.plan import Plan
from ..._explain.scanning import Scan
from ..._result.bunch import updated
from .. import Step
from .dependence import marginals, partial_dependences
from .observed import observed_means, read_outcomes


def prepare(plan: Plan) -> Step | None:
    wanted = plan.options.comparisons
    outcomes = read_outcomes(plan) if "observed" in wanted else None
    return partial(_add_comparisons, outcomes) if wanted else None


def _add_comparisons(
    outcomes: np.ndarray | None, scan: Scan, effects: Effects
) -> Effects:
    curves: Effects = {
        term: effect for term, effect in effects.items() if len(term) == 1
    }
    for option, key, compute in (
        ("pd", "partial_dependence", partial_dependences),
        ("marginal", "marginal", marginals),
        ("observed", "observed", partial(observed_means, outcomes)),
    ):
        if curves and option in scan.plan.options.comparisons:
            found = zip(curves.items(), compute(scan, curves), strict=True)
            curves = {t: updated(curve, **{key: value}) for (t, curve), value in found}
    return effects | curves
