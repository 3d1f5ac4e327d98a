"""Explain each fold's model on its held-out rows, on one grid.

The folds are groups of rows that each have a model of their own. So the effect over all
rows pools their local effects, and the groups' effects become its band.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.sample import Sample
from .._models.response import Response
from .._models.scales import for_model
from .._result.effect import Effect
from .options import Options
from .replicates import flat_values, summarise


def held_out(
    folds: Mapping[str, Any], sample: Sample, options: Options, by: Any
) -> Sample:
    """The rows that some fold holds out, which are those to build the grid on."""
    if not {"estimator", "indices"} <= set(folds):
        raise ValueError(
            "cv_results needs the keys 'estimator' and 'indices'. Call cross_validate "
            "with return_estimator=True and return_indices=True."
        )
    if by is not None or options.confidence_level or options.n_refits:
        raise ValueError(
            "Folds show their own spread, and take no by, confidence_level or "
            "n_refits. For those, use from_estimator or pass one fitted estimator."
        )
    last = max(np.max(rows) for part in folds["indices"].values() for rows in part)
    if last >= sample.table.n_rows:
        raise ValueError(
            f"The folds refer to row {last}, but X has {sample.table.n_rows} rows. "
            "Pass the X that was given to cross_validate."
        )
    kept = _positions(sample, np.concatenate(folds["indices"]["test"]))
    return replace(sample.subset(kept), ids=None)


def by_fold(
    folds: Mapping[str, Any], first: Response, sample: Sample
) -> tuple[list[Response], Sample]:
    """Each fold's response, and the held-out rows of all, with their fold as group."""
    responses, parts = [], []
    for model, test in zip(folds["estimator"], folds["indices"]["test"], strict=True):
        if len(rows := _positions(sample, test)):
            responses.append(for_model(first, model))
            parts.append(rows)
    if any(own.class_list != first.class_list for own in responses):
        raise ValueError(
            "The folds' models have different classes, so their effects do not "
            "compare. Use a stratified splitter."
        )
    labels = tuple(range(len(parts)))
    groups = np.repeat(labels, [len(rows) for rows in parts])
    joined = sample.subset(np.concatenate(parts))
    return responses, replace(joined, groups=groups, group_labels=labels, ids=None)


def turn_groups_into_band(effect: Effect) -> None:
    curves = []
    for fold in effect.groups.values():
        # A fold on only part of the grid has its own zero, so move it to the pool's.
        gap = fold.mean(effect.average - fold.average) * np.isnan(fold.average).any()
        curves.append(flat_values(fold) + gap[:, None])
    known = np.ma.masked_invalid(curves)
    spread = np.where(known.count(axis=0) > 1, known.std(axis=0).filled(0), np.nan)
    limits = flat_values(effect) + np.multiply.outer([-1, 1], spread)
    effect.band, effect.groups = (
        summarise(effect, "folds", None, limits, np.array(curves)),
        {},
    )


def _positions(sample: Sample, table_rows: np.ndarray) -> np.ndarray:
    own = sample.table_rows(np.arange(len(sample)))
    return np.flatnonzero(np.isin(own, table_rows))
