"""All that a call will compute, settled and checked before any heavy work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._data.sample import Sample
from .._data.sampling import N_BLOCKS, made_distinct, row_blocks
from .._grid.axis import Axis, NumericAxis, Term
from .._grid.builder import GridBuilder
from .._grid.clock import day_length
from .._grid.scores import Scores
from .._models.response import Response
from .._scan.workers import Workers
from .held_out import by_fold
from .kinds import takes_infinity
from .labels import Grouping, cluster_numbers, read_groups
from .options import Options
from .selection import Selection
from .sizes import check_n_pairs, check_sizes
from .study import Study


@dataclass(frozen=True)
class Plan:
    study: Study
    # One response, or one for each of the sample's `folds`.
    responses: Sequence[Response]
    sample: Sample
    # One for each entry of the selection, and for each of its candidates.
    terms: Sequence[Term]
    candidates: Sequence[Term]
    n_kept: int
    # Whether the effects are to add up to the model.
    as_model: bool
    grouping: Grouping | None
    # The number of each row's cluster, for a band.
    clusters: np.ndarray | None
    # The rows' keys, unless the scan itself has no use for them.
    keys: np.ndarray | None
    scores: Scores

    @property
    def options(self) -> Options:
        return self.study.options

    @property
    def n_outputs(self) -> int:
        return len(self.study.response.explained)

    def row_keys(self) -> np.ndarray:
        if self.keys is None:
            return made_distinct(self.study.keys, self.sample)
        return self.keys


def make_plan(study: Study, selection: Selection, as_model: bool = False) -> Plan:
    options, sample, catalog = study.options, study.sample, study.catalog
    grouping, clusters = None, None
    if options.by is not None and not study.finds_regions:
        grouping = read_groups(options.by, sample, catalog, study.is_categorical)
    if options.clusters is not None and options.has_row_band:
        clusters = cluster_numbers(options.clusters, sample, catalog)
    terms, sample = _build_terms(
        study, selection, len(grouping.labels) if grouping else 0
    )
    responses = [study.tried.response]
    if study.cv_results is not None:
        responses, sample = by_fold(study.cv_results, responses[0], sample)
        grouping = grouping and grouping._replace(codes=grouping.codes[sample.ids])
    ids = sample.ids
    sample = replace(sample, ids=None, groups=grouping.codes if grouping else None)
    keys = None
    if options.is_steady or options.has_row_band or ids is not None:
        if clusters is not None:
            sample = replace(sample, blocks=(clusters % N_BLOCKS).astype(np.uint8))
        keys = made_distinct(study.keys if ids is None else study.keys[ids], sample)
        if clusters is None:
            sample = replace(sample, blocks=row_blocks(keys))
    n_asked = len(selection.entries)
    asked, candidates = terms[:n_asked], terms[n_asked:]
    return Plan(
        study.tried,
        responses,
        sample,
        asked,
        candidates,
        selection.n_kept,
        as_model,
        grouping,
        clusters,
        keys,
        study.scores,
    )


def _build_terms(
    study: Study, selection: Selection, n_groups: int
) -> tuple[list[Term], Sample]:
    """Each entry's axes, and rows in which integers are floats if a grid needs that."""
    entries, options = [*selection.entries, *selection.candidates], study.options
    if not entries:
        skipped = [*selection.skipped.items()][:3]
        why = "".join(f" {name!r} was skipped: {why}." for name, why in skipped)
        raise ValueError(f"There is no feature to explain. Name at least one.{why}")
    check_n_pairs(sum(len(entry) == 2 for entry in entries))
    builder = GridBuilder(
        study.sample,
        study.catalog.features,
        study.is_categorical,
        study.roles.used,
        options.grid_resolution,
        options.grid,
        options.percentiles,
        study.custom_values,
        options.is_steady,
        study.scores,
    )
    workers = Workers(study.response.model, options.n_jobs)
    terms, floats = builder.build(entries, partial(workers.map_columns, study.sample))
    check_sizes(terms, n_groups, len(study.response.explained), options)
    response, sample = study.tried.response, study.tried.sample
    check_sizes(terms, n_groups, len(response.explained), options)  # now that we know
    if floats:
        sample = replace(sample, table=sample.table.as_float(floats))
    axes = dict.fromkeys(axis for term in terms for axis in term)
    ready = {axis: _ready_to_move(axis, response, sample) for axis in axes}
    for axis in dict.fromkeys(term[0] for term in terms if len(term) == 1):
        is_dated = isinstance(axis, NumericAxis) and day_length(axis.values.dtype)
        if options.is_steady and is_dated:
            ready[axis] = replace(ready[axis], cycles=study.cycles(axis.feature))
    return [tuple(ready[axis] for axis in term) for term in terms], sample


def _ready_to_move(axis: Axis, response: Response, sample: Sample) -> Axis:
    if not (isinstance(axis, NumericAxis) and axis.feature.is_lookup):
        return axis
    counts_infinite = axis.counts_infinite and takes_infinity(
        response, sample, axis.feature
    )
    donor = axis.feature.write(sample.table, axis.values)
    return replace(axis, donor=donor, counts_infinite=counts_infinite)
