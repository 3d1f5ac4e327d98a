"""Gather what the page shows, and fill the templates."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from .._decomposition import ALEDecomposition
from .._plot.text import predicted_name
from .._result.bunch import from_bunches
from .._result.effect import Effect, overall, strongest_first
from . import summary
from .figures import curve_pictures, pair_pictures


def render_page(
    decompositions: Mapping[str, ALEDecomposition],
    pairs: Mapping[str, Sequence[Any]],
    fits: Mapping[str, summary.Fit],
    facts: dict[str, str],
    settings: Mapping[str, Any],
    progress: Any,
) -> str:
    """`settings` has the `title`, `target` and `max_features` of `ale_report`."""
    target = settings["target"]
    curves = {
        name: strongest_first(from_bunches(own.effects.values()), by_total=True)
        for name, own in decompositions.items()
    }
    surfaces = {name: strongest_first(from_bunches(own)) for name, own in pairs.items()}
    features = _features(curves, target)
    cards = features[: settings["max_features"]]
    shown = [(name, pair) for name in surfaces for pair in surfaces[name]]
    progress.total += len(cards) + len(shown)
    for card in cards:
        card["pictures"] = list(curve_pictures(card["curves"], target))
        progress.update()
    interactions = []
    for name, pair in shown:
        pictures = list(pair_pictures(pair, curves[name], target))
        interactions.append(
            {
                "model": name,
                "names": pair.key,
                "importance": overall(pair.importance),
                "pictures": pictures,
            }
        )
        progress.update()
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
        title=settings["title"],
        subject=predicted_name(example, target),
        models=list(curves),
        summaries={
            n: list(summary.sentences(own, fits[n], len(surfaces[n]), target))
            for n, own in curves.items()
        },
        disagreements=list(summary.disagreements(curves, target)),
        features=features,
        cards=cards,
        largest=max(
            own["total"] for feature in features for own in feature["sizes"].values()
        )
        or 1,
        band=example.band,
        interactions=interactions,
        facts=facts,
        paths={name: own[0].predictor for name, own in curves.items()},
        skipped={
            name: own.skipped for name, own in decompositions.items() if own.skipped
        },
        version=version("sklearn-ale"),
    )


def _features(
    curves: Mapping[str, Sequence[Effect]], target: Any
) -> list[dict[str, Any]]:
    """Each feature with its curve and its figures by model, strongest first."""
    features: dict[str, dict[str, Any]] = {}
    for model, effects in curves.items():
        strongest = max(own.importance.max() for own in effects)
        for effect in effects:
            entry = features.setdefault(
                effect.key, {"name": effect.key, "curves": {}, "sizes": {}}
            )
            output, band = summary.main_output(effect, target), effect.band
            chosen = slice(None) if target is None else [output.position]
            entry["curves"][model] = effect
            entry["sizes"][model] = {
                "importance": overall(effect.importance[chosen]),
                "total": overall(np.asarray(effect.total)[chosen]),
                "interval": [overall(own[chosen]) for own in band.importance]
                if band and band.importance is not None
                else None,
                "p_value": band.p_value if band else None,
                "shape": summary.shape_of(effect, output, strongest),
                "sentence": summary.describe(effect, output, strongest),
            }
    return sorted(
        features.values(),
        key=lambda own: -max(size["total"] for size in own["sizes"].values()),
    )
