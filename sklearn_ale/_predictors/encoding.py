"""The front of a pipeline: transform rows once, then redo only what a move reaches.

Where steps work column by column, a moved feature takes only its grid values, so they
are transformed once and looked up. Otherwise the branches of a ColumnTransformer that
read the feature are run again.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array

from .._data.frames import as_table
from .._data.table import Edit, Table
from .._grid.axis import STAY, Axis, Placement, Term
from .._models.adapter import exact_name
from .._models.lineage import Lineage, branches, trace
from .._models.structure import Unsupported
from .._models.walk import transform_through

# For each axis, by its key: the columns that it sets, and their values at its points.
Grids = dict[int, tuple[np.ndarray, Table]]


class Encoding:
    """Leading `steps` of a pipeline. With none, it leaves the rows as they are."""

    def __init__(self, steps: list[Any], example: Table, terms: Iterable[Term]) -> None:
        """`example` has one row, on which each axis' grid values are tried."""
        self.steps = steps
        self.lineage = self._raw = Lineage.raw(example.n_columns, example.names)
        for step in steps:
            self.lineage = trace(step, self.lineage)
        # If a ColumnTransformer mixes columns: the raw ones that each branch reads.
        self._branches = {
            name: inputs.used
            for step in (steps if self.lineage.blended else ())
            for name, _, inputs in branches(step, self._raw)
        }
        axes = list(dict.fromkeys(axis for term in terms for axis in term))
        # The features whose encoded values cannot be looked up by grid point, each with
        # the number of encoded columns that a move has to redo.
        self.redone = {
            axis.feature: len(self._columns_reached(set(axis.columns)))
            for axis in axes
            if not axis.feature.is_lookup
            or not axis.moves_to_points
            or self.lineage.blended.intersection(axis.columns)
        }
        axes = list(filter(self.is_lookup, axes))
        self.example, self.grids = self.transform(example), _raw_grids(axes)
        if steps:
            source = self.lineage.source
            if source is None or self.example.n_columns != len(source):
                raise Unsupported("the pipeline's output has an unexpected width")
            self.grids = self._encode_grids(example, axes)
        self.row_bytes = max(example.row_bytes, self.example.row_bytes)

    def is_lookup(self, axis: Axis) -> bool:
        return axis.feature not in self.redone

    def are_apart(self, axes: Sequence[Axis]) -> bool:
        """Whether no encoded column depends on two of these axes."""
        redone = [{*axis.columns} for axis in axes if not self.is_lookup(axis)]
        return len({axis.columns for axis in axes}) == len(axes) and all(
            sum(bool(own & used) for own in redone) < 2
            for used in self._branches.values()
        )

    def transform(self, batch: Table) -> Table:
        return self._encode(batch.copy_native()) if self.steps else batch

    def edits(
        self,
        batch: Table,
        rows: np.ndarray,
        stops: dict[Placement, np.ndarray],
        start: int,
    ) -> list[Edit]:
        """What `stops` change in the encoded `rows`, which are from `start` on."""
        points = {placement.axis: own for placement, own in stops.items()}
        if all(map(self.is_lookup, points)):
            return _lookups(points, self.grids, start)
        if not self.steps:
            return _raw_edits(batch, rows, stops, start)
        moved = batch.edited(rows, _raw_edits(batch, rows, stops, 0))
        indices = {column for axis in points for column in axis.columns}
        columns = self._columns_reached(indices)
        if self.lineage.blended:
            donor = as_table(self._branches_reading(indices).transform(moved))
        else:
            donor = self._encode(moved).select(columns)
        everywhere = np.arange(len(rows))
        return [Edit(start + everywhere, columns, donor, everywhere)][: len(columns)]

    def _encode(self, native: Any) -> Table:
        return as_table(transform_through(self.steps, native))

    def _encode_grids(self, example: Table, axes: list[Axis]) -> Grids:
        """Transform the grids side by side, since no step mixes these columns."""
        grids = {}
        for layer in layers([{axis.columns[0]: axis} for axis in axes]):
            points = {axes[i]: np.arange(axes[i].n_points) for i in layer}
            copies = np.zeros(max(map(len, points.values())), dtype=np.intp)
            edits = _lookups(points, _raw_grids(points), 0)
            encoded = self._encode(example.edited(copies, edits))
            for axis in points:
                columns = self._columns_from(axis.columns)
                donor = encoded.take(slice(axis.n_points)).select(columns)
                grids[axis.key] = columns, donor
        return grids

    def _columns_from(self, indices: Iterable[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(np.asarray(self.lineage.source), [*indices]))

    def _columns_reached(self, indices: set[int]) -> np.ndarray:
        """The encoded columns that are computed again if these raw ones move."""
        if not self.lineage.blended:
            return self._columns_from(indices)
        outputs = self.steps[0].output_indices_
        spans = [outputs[name] for name in self._names_reading(indices)]
        return np.r_[np.zeros(0, dtype=np.intp), *spans]

    def _names_reading(self, indices: set[int]) -> list[str]:
        return [name for name, used in self._branches.items() if used & indices]

    def _branches_reading(self, indices: set[int]) -> Any:
        """A ColumnTransformer of only those branches."""
        (whole,) = self.steps
        names = self._names_reading(indices)
        part = copy.copy(whole)
        part.transformers_ = [
            (name, _like_whole(step, whole) if name in names else "drop", columns)
            for name, step, columns in whole.transformers_
        ]
        # It names the columns of a frame by where each branch's output lies.
        part.output_indices_, start = {}, 0
        for name, own in whole.output_indices_.items():
            stop = start + (own.stop - own.start) * (name in names)
            part.output_indices_[name], start = slice(start, stop), stop
        return part


def patchable_steps(steps: list[Any], example: Table) -> list[Any]:
    """The leading steps that an `Encoding` can patch."""
    lineage = Lineage.raw(example.n_columns, example.names)
    for n_steps, step in enumerate(steps):
        lineage = trace(step, lineage)
        if lineage.blended:
            has_branches = n_steps == 0 and exact_name(step) == "ColumnTransformer"
            return steps[: n_steps + has_branches]
    return steps


def layers(wanted: Sequence[Mapping[int, object]]) -> list[list[int]]:
    """Group the positions of `wanted`, so that a group has one value per column."""
    groups: list[tuple[dict[int, object], list[int]]] = []
    for position, own in enumerate(wanted):
        fitting = (
            g for g in groups if all(g[0].get(k, v) is v for k, v in own.items())
        )
        if (group := next(fitting, None)) is None:
            groups.append(group := ({}, []))
        group[0].update(own)
        group[1].append(position)
    return [members for _, members in groups]


def _like_whole(branch: Any, whole: Any) -> Any:
    """Sparse output needs a sparse branch, and the only one may have been dropped."""
    if not whole.sparse_output_:
        return branch
    stay_plain = FunctionTransformer(partial(_sparse_transform, branch))
    return stay_plain.set_output(transform="default")


def _sparse_transform(branch: Any, X: Any) -> Any:
    return sparse.csr_matrix(
        check_array(branch.transform(X), accept_sparse=True, ensure_all_finite=False)
    )


def _raw_grids(axes: Iterable[Axis]) -> Grids:
    return {a.key: (np.array(a.columns), a.donor) for a in axes if a.donor is not None}


def _raw_edits(
    batch: Table, rows: np.ndarray, stops: dict[Placement, np.ndarray], start: int
) -> list[Edit]:
    edits: list[Edit] = []
    # A feature that writes row by row goes last, to see what the other one has set.
    for placement in sorted(stops, key=lambda p: not p.axis.feature.is_lookup):
        axis, moved = placement.axis, np.flatnonzero(stops[placement] != STAY)
        if not len(moved):
            continue
        points = stops[placement][moved]
        if axis.feature.is_lookup:
            donor = placement.donor
        else:
            current = as_table(batch.edited(rows, edits)).take(moved)
            values = axis.values if placement.targets is None else placement.targets
            donor = axis.feature.write(current, values[points])
            points = np.arange(len(moved))
        edits.append(Edit(moved, np.array(axis.columns), donor, points))
    return [edit._replace(positions=start + edit.positions) for edit in edits]


def _lookups(points: dict[Axis, np.ndarray], grids: Grids, start: int) -> list[Edit]:
    edits = []
    for axis, own in points.items():
        moved, (columns, donor) = np.flatnonzero(own != STAY), grids[axis.key]
        if len(moved) and len(columns):
            edits.append(Edit(start + moved, columns, donor, own.take(moved)))
    return edits
