"""Show the rankings of a decomposition, as bars and as HTML."""

from html import escape
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._result.effect import Effect
from .text import COLOURS, PLAIN, scale_name, shorten

_HTML_ROWS = 10


def plot_ranking(ranking: pd.DataFrame, example: Effect, n_shown: int, ax: Any) -> Any:
    from matplotlib import pyplot as plt

    from .canvas import quiet_frame

    check_scalar(n_shown, "The number of bars", Integral, min_val=1)
    if ranking.empty:
        raise ValueError(
            "There is nothing to rank. Pass features and pairs to ale_decomposition."
        )
    top = ranking.head(n_shown)
    if ax is None:
        ax = plt.subplots(figsize=(6, 1.1 + 0.24 * len(top)), layout="constrained")[1]
    y = np.arange(len(top))
    ax.barh(y, top["importance"], height=0.7, color=COLOURS[0], label="importance")
    if "heterogeneity" in top:
        (dots,) = ax.plot(top["heterogeneity"], y, "D", color=COLOURS[4], mec="white")
        dots.set(label="heterogeneity: rows' disagreement", clip_on=False, zorder=3)
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
        ax.legend(ncols=2, frameon=False, fontsize="small", **place)
    quiet_frame(ax)
    ax.set_yticks(y, [_name(key) for key in top.index], **PLAIN)
    ax.set(ylim=(len(top) - 0.5, -0.5), xlim=(0, None))
    kind = "interaction" if ranking.index.nlevels == 2 else "effect"
    more = f"\n(top {len(top)} of {len(ranking)})" if len(top) < len(ranking) else ""
    label = f"Standard deviation of the {kind} on {scale_name(example)}{more}"
    ax.set_xlabel(label, fontsize="small", **PLAIN)
    return ax


def html_summary(
    importances: pd.DataFrame, interactions: pd.DataFrame, example: Effect, r2: float
) -> str:
    rankings = {"feature": importances, "pair": interactions}
    largest = max(r["importance"].max() for r in rankings.values() if len(r)) or 1.0
    tables = "".join(_table(noun, r, largest) for noun, r in rankings.items() if len(r))
    return (
        f"<div><p><b>ALE decomposition</b> of the {_plain(scale_name(example))}. "
        f"R<sup>2</sup> against the model: {r2:.3f}</p>"
        '<div style="display:flex;flex-wrap:wrap;gap:0 2em;align-items:flex-start">'
        f"{tables}</div></div>"
    )


def _table(noun: str, ranking: pd.DataFrame, largest: float) -> str:
    head = "".join(f"<th>{name}</th>" for name in (noun, "", *ranking.columns))
    rows = []
    for key, values in ranking.head(_HTML_ROWS).iterrows():
        size = f"width:{6 * values['importance'] / largest:.2f}em;height:.8em"
        bar = f'<div style="{size};background:{COLOURS[0]}"></div>'
        numbers = (f"{v:.3g}" if v > 1e-9 * largest else "0" for v in values)
        cells = (_plain(_name(key)), bar, *numbers)
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    if (n_more := len(ranking) - _HTML_ROWS) > 0:
        rows.append(f'<tr><td colspan="3">and {n_more} more</td></tr>')
    return (
        f'<table class="dataframe" style="width:auto"><thead><tr>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table>"
    )


def _plain(text: str) -> str:
    """Escape HTML, and keep a notebook's MathJax away from dollar signs."""
    return f'<span class="tex2jax_ignore mathjax_ignore">{escape(text)}</span>'


def _name(key: Any) -> str:
    if isinstance(key, tuple):
        return " \N{MULTIPLICATION SIGN} ".join(shorten(name, 20) for name in key)
    return shorten(key, 32)
