"""Labels and colours."""

from __future__ import annotations

from typing import Any

import pandas as pd
from sklearn.utils import Bunch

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


def scale_name(result: Bunch, output: Any = None) -> str:
    """What the effect is on, for one output or with None for all of them."""
    scale = result.response_method
    if scale == "predict":
        return (
            "prediction"
            if output is None or len(result.outputs) == 1
            else f"output {output}"
        )
    noun = {"predict_proba": "probability", "log_odds": "log-odds"}.get(
        scale, "decision score"
    )
    if output is None and len(result.outputs) > 1:
        return f"class {noun}"
    output = result.outputs[0] if output is None else output
    return (
        f"{noun} of {'' if isinstance(output, str) else 'class '}{shorten(output, 18)}"
    )


def band_name(result: Bunch) -> str:
    if result.band == "folds":
        return f"\N{PLUS-MINUS SIGN}1 s.d. across {len(result.replicates)} folds"
    level = f"{100 * result.confidence_level:g}% band"
    if result.band == "rows":
        return f"{level}: sampling of rows, model fixed"
    return f"{level}: {len(result.replicates)} bootstrap refits"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0095 else "<1%"


def _as_text(value: Any) -> str:
    if value is None:
        return "(missing)"
    if isinstance(value, float):
        return (
            f"{value:,.0f}"
            if abs(value) >= 1e4 and value % 1 == 0 and abs(value) < 1e12
            else f"{value:.10g}"
        )
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        return str(value.date())
    return str(value)
