"""Labels and colours."""

import textwrap
from collections.abc import Hashable
from typing import Any

import pandas as pd

from .._result.bunch import ALEResult

# For every text that holds a user's words.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
# Okabe and Ito's palette, which colour-blind readers can tell apart, without yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY, PALE = "#666666", "#D9D9D9"


def shorten(value: object, width: int = 28) -> str:
    """Cut from the middle, since long names often differ only at the end."""
    text = " ".join(_as_text(value).split())
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}\N{HORIZONTAL ELLIPSIS}{text[-tail:]}"


def predicted_name(effect: ALEResult, output: Hashable = None) -> str:
    """What the model predicts, for one output or with None for all of them."""
    scale = effect.response_method
    if effect.classes is None and scale == "decision_function":
        return "outlier score (low is unusual)"
    subject = _subject(effect, output)
    if effect.classes is None and scale != "log_odds":
        return "log of " * (scale == "log") + (
            f"predicted {subject}" if subject else "prediction"
        )
    nouns = {
        "predict_proba": "probability",
        "log_odds": "log-odds",
        "log": "log-probability",
    }
    noun = f"predicted {nouns[scale]}" if scale in nouns else "decision score"
    return f"{noun} of {subject}" if subject else noun


def change_name(
    effect: ALEResult, output: Hashable = None, as_ratio: bool = False
) -> str:
    """The label of an effect's axis."""
    name = predicted_name(effect, output)
    if as_ratio:
        return "Factor on " + name.removeprefix("log of ").replace(
            "predicted log-", "predicted ", 1
        )
    return f"Change in {name}"


def outcome_name(effect: ALEResult, output: Hashable) -> str:
    """The label of an axis with observed and predicted means."""
    subject = _subject(effect, output)
    return (
        f"Mean {subject or 'outcome'}"
        if effect.classes is None
        else f"Share of {subject}"
    )


def _subject(effect: ALEResult, output: Hashable) -> str:
    """A class or an output, with the target's name if it is known; or nothing."""
    target = shorten(effect.target_name, 22) if effect.target_name else ""
    if output is None and len(effect.outputs) > 1:
        return "each class" if effect.classes else "each output"
    output = effect.outputs[0] if output is None else output
    if effect.classes is None and effect.outputs == [0]:
        return target
    if effect.classes and target:
        label = shorten(output, 18)  # such as ">50K", which needs no equals sign
        return f"{target} {'= ' * (label[:1] not in '<>')}{label}"
    noun = "class " if effect.classes else "output "
    return noun * (not isinstance(output, str)) + shorten(output, 22)


def wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.wrap(text, width, break_on_hyphens=False)) or text


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0095 else "<1%"


def _as_text(value: object) -> str:
    if value is None:
        return "(missing)"
    if isinstance(value, float):
        is_whole = 1e4 <= abs(value) < 1e12 and value % 1 == 0
        return f"{value:,.0f}" if is_whole else f"{value:.10g}"
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        return str(value.date())
    return str(value)
