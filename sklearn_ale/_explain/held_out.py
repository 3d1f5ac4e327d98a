"""The result of `cross_validate`: each fold's model predicts its held-out rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.sample import Sample
from .._models.outputs import for_model
from .._models.response import Response
from .options import Options

CvResults = Mapping[str, Any]


def held_out(cv_results: CvResults, sample: Sample, options: Options) -> Sample:
    """The rows that some fold holds out, which are those to build the grid on."""
    if not {"estimator", "indices"} <= set(cv_results):
        raise ValueError(
            "cv_results needs the keys 'estimator' and 'indices'. Call cross_validate "
            "with return_estimator=True and return_indices=True. A dict of named "
            "models works in ALEDisplay.from_estimator and ale_report."
        )
    if options.confidence_level or options.n_refits:
        raise ValueError(
            "Folds show their own spread, and take no confidence_level or n_refits. "
            "For those, use from_estimator or pass one fitted estimator."
        )
    indices = cv_results["indices"]
    last = max(np.max(rows) for part in indices.values() for rows in part)
    if last >= sample.table.n_rows:
        raise ValueError(
            f"The folds refer to row {last}, but X has {sample.table.n_rows} rows. "
            "Pass the X that was given to cross_validate."
        )
    kept = _positions(sample, np.concatenate(indices["test"]))
    return replace(sample.subset(kept), ids=None)


def by_fold(
    cv_results: CvResults, first: Response, sample: Sample
) -> tuple[list[Response], Sample]:
    """Each fold's response, and a sample that has a row once per fold that holds it."""
    responses, parts = [], []
    for model, test in zip(
        cv_results["estimator"], cv_results["indices"]["test"], strict=True
    ):
        if len(rows := _positions(sample, test)):
            responses.append(for_model(first, model))
            parts.append(rows)
    if any(response.class_list != first.class_list for response in responses):
        raise ValueError(
            "The folds' models have different classes, so their effects do not "
            "compare. Use a stratified splitter."
        )
    folds = np.repeat(range(len(parts)), [len(rows) for rows in parts])
    return responses, replace(sample.subset(np.concatenate(parts)), folds=folds)


def _positions(sample: Sample, table_rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(
        np.isin(sample.table_rows(np.arange(len(sample))), table_rows)
    )
