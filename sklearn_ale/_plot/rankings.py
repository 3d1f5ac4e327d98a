"""Show the rankings of a decomposition, as bars and as HTML."""

from html import escape
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._result.bunch import ALEResult
from .text import COLOURS, PLAIN, predicted_name, shorten, wrapped

_HTML_ROWS = 10
_PALE_BLUE = "#B3D5E8"
_LEVEL = 0.05
_UNSURE = "own effect cannot be told from noise (p \N{GREATER-THAN OR EQUAL TO} 0.05)"


def plot_ranking(
    ranking: pd.DataFrame, example: ALEResult, n_shown: int, ax: Any
) -> Any:
    from matplotlib import pyplot as plt

    from .canvas import quiet_frame

    check_scalar(n_shown, "The number of bars", Integral, min_val=1)
    if ranking.empty:
        raise ValueError(
            "There is nothing to rank. Pass features and pairs to ale_decomposition."
        )
    top = ranking.head(n_shown)
    if ax is None:
        ax = plt.subplots(figsize=(6.4, 1.5 + 0.24 * len(top)), layout="constrained")[1]
    y = np.arange(len(top))
    _draw_bars(ax, y, top)
    quiet_frame(ax)
    ax.set_yticks(y, [_name(key) for key in top.index], **PLAIN)
    ax.set(ylim=(len(top) - 0.5, -0.5), xlim=(0, None))
    kind = "interaction" if ranking.index.nlevels == 2 else "effect"
    more = f"\n(top {len(top)} of {len(ranking)})" if len(top) < len(ranking) else ""
    label = (
        wrapped(
            f"Standard deviation of the {kind} on the {predicted_name(example)}", 70
        )
        + more
    )
    ax.set_xlabel(label, fontsize="small", **PLAIN)
    return ax


def _draw_bars(ax: Any, y: np.ndarray, top: pd.DataFrame) -> None:
    label = "own effect" if "total" in top else None
    keys = [ax.barh(y, top["importance"], height=0.7, color=COLOURS[0], label=label)]
    if "total" in top:
        rest = {"left": top["importance"], "label": "with its interactions (total)"}
        keys.append(
            ax.barh(
                y,
                top["total"] - top["importance"],
                height=0.7,
                color=_PALE_BLUE,
                **rest,
            )
        )
    if "importance_lower" in top:
        ends = top["importance_lower"], top["importance_upper"]
        keys.append(
            ax.hlines(y, *ends, color="#222222", linewidth=1.2, label=top.attrs["band"])
        )
    if "p_value" in top and (is_unsure := top["p_value"].to_numpy() >= _LEVEL).any():
        ends = top[top.columns.intersection(["total", "importance_upper"])].max(axis=1)
        x = ends[is_unsure] + 0.03 * ends.max()
        keys += ax.plot(x, y[is_unsure], "x", color=COLOURS[1], label=_UNSURE)
    if keys := keys[label is None :]:
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
        n_columns = 2 if len(keys) == 2 and label else 1
        ax.legend(
            handles=keys, ncols=n_columns, frameon=False, fontsize="small", **place
        )


def html_summary(
    importances: pd.DataFrame,
    interactions: pd.DataFrame,
    regions: pd.DataFrame,
    example: ALEResult,
    r2: float,
) -> str:
    rankings = {"feature": importances, "pair": interactions}
    largest = max(r["importance"].max() for r in rankings.values() if len(r)) or 1.0
    tables = "".join(_table(noun, r, largest) for noun, r in rankings.items() if len(r))
    if len(regions):
        named = regions.set_index(regions["feature"] + ": " + regions["rule"])
        tables += _table("region", named.drop(columns=["feature", "rule"]), largest)
    band = f" Intervals: {example.band_description}." if "band" in example else ""
    return (
        f"<div><p><b>ALE decomposition</b> of the {_plain(predicted_name(example))}. "
        f"R<sup>2</sup> against the model: {r2:.3f}.{band}</p>"
        '<div style="display:flex;flex-wrap:wrap;gap:0 2em;align-items:flex-start">'
        f"{tables}</div></div>"
    )


def _table(noun: str, ranking: pd.DataFrame, largest: float) -> str:
    head = "".join(f"<th>{name}</th>" for name in (noun, "", *ranking.columns))
    rows = []
    for key, values in ranking.head(_HTML_ROWS).iterrows():
        size = f"width:{6 * values['importance'] / largest:.2f}em;height:.8em"
        bar = f'<div style="{size};background:{COLOURS[0]}"></div>'
        numbers = (f"{v:.3g}" if not v <= 1e-9 * largest else "0" for v in values)
        cells = (_plain(key if noun == "region" else _name(key)), bar, *numbers)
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


def _name(key: object) -> str:
    if isinstance(key, tuple):
        return " \N{MULTIPLICATION SIGN} ".join(shorten(name, 20) for name in key)
    return shorten(key, 32)
