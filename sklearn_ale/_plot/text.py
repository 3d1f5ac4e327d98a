"""Labels and colours."""

from typing import Any

import pandas as pd

from .._result.effect import Band, Effect

# For every text that holds a user's words.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
# Okabe and Ito's palette, which colour-blind readers can tell apart, without yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY, PALE = "#666666", "#D9D9D9"


def shorten(value: Any, width: int = 28) -> str:
    """Cut from the middle, since long names often differ only at the end."""
    text = " ".join(_as_text(value).split())
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}\N{HORIZONTAL ELLIPSIS}{text[-tail:]}"


def scale_name(effect: Effect, output: Any = None) -> str:
    """What the effect is on, for one output or with None for all of them."""
    scale = effect.response_method
    if effect.classes is None:
        is_only = output is None or effect.outputs == [0]
        noun = "prediction" if is_only else f"output {shorten(output, 18)}"
        if scale == "decision_function":
            return "outlier score (low is unusual)"
        return {"log": "log of ", "log_odds": "log-odds of "}.get(scale, "") + noun
    nouns = {
        "predict_proba": "probability",
        "log_odds": "log-odds",
        "log": "log-probability",
    }
    noun = nouns.get(scale, "decision score")
    if output is None and len(effect.outputs) > 1:
        return f"class {noun}"
    output = effect.outputs[0] if output is None else output
    prefix = "" if isinstance(output, str) else "class "
    return f"{noun} of {prefix}{shorten(output, 18)}"


def band_name(band: Band | None) -> str | None:
    return band.description if band else None


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0095 else "<1%"


def _as_text(value: Any) -> str:
    if value is None:
        return "(missing)"
    if isinstance(value, float):
        is_whole = 1e4 <= abs(value) < 1e12 and value % 1 == 0
        return f"{value:,.0f}" if is_whole else f"{value:.10g}"
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        return str(value.date())
    return str(value)
