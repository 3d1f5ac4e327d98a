"""Gather what the page shows, and fill the templates."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from .._decomposition import ALEDecomposition
from .._plot.text import predicted_name
from .._result.bunch import ALEResult, key_of, overall, strength, strongest_first
from . import summary
from .figures import curve_pictures, pair_pictures


def render_page(
    decompositions: Mapping[str, ALEDecomposition],
    pairs: Mapping[str, Sequence[ALEResult]],
    fits: Mapping[str, summary.Fit],
    facts: dict[str, str],
    title: str,
    max_features: int,
) -> str:
    curves = {
        name: strongest_first(d.effects.values()) for name, d in decompositions.items()
    }
    features = _features(curves)
    cards = features[:max_features]
    for card in cards:
        card["pictures"] = list(curve_pictures(card["curves"]))
    interactions = [
        {
            "model": name,
            "names": pair.feature_names,
            "importance": overall(pair.importance),
            "pictures": list(pair_pictures(pair, curves[name])),
        }
        for name in pairs
        for pair in strongest_first(pairs[name])
    ]
    example = next(iter(curves.values()))[0]
    loader = PackageLoader(__package__, "templates")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = summary.number
    return environment.get_template("report.html").render(
        title=title,
        subject=predicted_name(example),
        models=list(curves),
        summaries={
            n: list(summary.sentences(own, fits[n], len(pairs[n])))
            for n, own in curves.items()
        },
        disagreements=list(summary.disagreements(curves)),
        features=features,
        cards=cards,
        largest=max(
            own["total"] for feature in features for own in feature["sizes"].values()
        )
        or 1,
        band=example.get("band_description"),
        has_p_values="p_value" in example,
        rule=example.rule,
        interactions=interactions,
        facts=facts,
        paths={name: own[0].predictor for name, own in curves.items()},
        skipped={
            name: own.skipped for name, own in decompositions.items() if own.skipped
        },
        version=version("sklearn-ale"),
    )


def _features(curves: Mapping[str, Sequence[ALEResult]]) -> list[dict[str, Any]]:
    """Each feature with its curve and its figures by model, strongest first."""
    features: dict[str, dict[str, Any]] = {}
    for model, effects in curves.items():
        strongest = max(own.importance.max() for own in effects)
        for effect in effects:
            entry = features.setdefault(
                key_of(effect), {"name": key_of(effect), "curves": {}, "sizes": {}}
            )
            output = summary.main_output(effect)
            ends = [
                key for key in ("importance_lower", "importance_upper") if key in effect
            ]
            entry["curves"][model] = effect
            entry["sizes"][model] = {
                "importance": overall(effect.importance),
                "total": overall(strength(effect)),
                "has_total": not np.isnan(effect.total).any(),
                "interval": [overall(effect[key]) for key in ends],
                "p_value": effect.get("p_value"),
                "shape": summary.shape_of(effect, output, strongest),
                "sentence": summary.describe(effect, output, strongest),
            }
    return sorted(
        features.values(),
        key=lambda own: -max(size["total"] for size in own["sizes"].values()),
    )
