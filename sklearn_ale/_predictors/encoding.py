"""The front of a pipeline: transform rows once, then redo only what a move reaches.

Where steps work column by column, a moved feature takes only its grid values, so they
are transformed once and looked up. Otherwise the branches of a ColumnTransformer that
read the feature are run again.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array

from .._grid.axis import STAY, Axis
from .._inputs.frames import as_table
from .._inputs.lineage import Lineage, branches, trace
from .._inputs.table import Edit, Table
from .._inputs.wrappers import exact_name, transform_through
from .base import NoStructure


class Shift(NamedTuple):
    """The grid point, or `STAY`, for each of some rows."""

    axis: Axis
    points: np.ndarray


class Patch(NamedTuple):
    """The encoded `columns` that an axis sets, and their values at its grid points."""

    columns: np.ndarray
    donor: Table


class Encoding:
    """Leading `steps` of a pipeline. With none, it leaves the rows as they are."""

    def __init__(self, steps: list[Any], example: Table, axes: Iterable[Axis]) -> None:
        """`example` has one row, on which each axis' grid values are tried."""
        self.steps = steps
        self._raw = Lineage.raw(example.n_columns, example.names)
        self.lineage = self._raw
        for step in steps:
            self.lineage = trace(step, self.lineage)
        axes = list(axes)
        self.patches = {axis: _raw_patch(axis) for axis in axes}
        self.example = example
        if steps:
            self.example = self.transform(example)
            if self.lineage.source is None or self.example.n_columns != len(
                self.lineage.source
            ):
                raise NoStructure("the pipeline's output has an unexpected width")
            self.patches = self._encoded_patches(
                example, list(filter(self.is_lookup, axes))
            )
        self.row_bytes = max(example.row_bytes, self.example.row_bytes)

    def is_lookup(self, axis: Axis) -> bool:
        return axis.index not in self.lineage.blended

    def transform(self, batch: Table) -> Table:
        return self._encode(batch.copy_native()) if self.steps else batch

    def edits(
        self, batch: Table, rows: np.ndarray, shifts: list[Shift], start: int
    ) -> list[Edit]:
        """What changes in the encoded `rows`, which begin at position `start`."""
        if all(self.is_lookup(shift.axis) for shift in shifts):
            return _lookups(
                shifts, [self.patches[shift.axis] for shift in shifts], start
            )
        if not len(rows):
            return []
        moved = batch.edited(
            rows, _lookups(shifts, [_raw_patch(s.axis) for s in shifts], 0)
        )
        transformer, columns = self._branches_reading({s.axis.index for s in shifts})
        donor, everywhere = as_table(transformer.transform(moved)), np.arange(len(rows))
        return [Edit(start + everywhere, columns, donor, everywhere)]

    def _encode(self, native: Any) -> Table:
        try:
            return as_table(transform_through(self.steps, native))
        except Exception as error:
            raise NoStructure(f"the pipeline's steps raised {error!r}") from error

    def _encoded_patches(self, example: Table, axes: list[Axis]) -> dict[Axis, Patch]:
        """Transform the grids side by side, since no step mixes these columns."""
        patches = {}
        for layer in layers([(axis,) for axis in axes]):
            own = [axes[i] for i in layer]
            n_rows = max(axis.n_points for axis in own)
            shifts = [Shift(axis, np.arange(axis.n_points)) for axis in own]
            edits = _lookups(shifts, [_raw_patch(axis) for axis in own], 0)
            encoded = self._encode(
                example.edited(np.zeros(n_rows, dtype=np.intp), edits)
            )
            for axis in own:
                columns = np.flatnonzero(self.lineage.source == axis.index)
                patches[axis] = Patch(
                    columns, encoded.take(slice(axis.n_points)).select(columns)
                )
        return patches

    def _branches_reading(self, indices: set[int]) -> tuple[Any, np.ndarray]:
        """A ColumnTransformer of only those branches, and the outputs that it gives."""
        (whole,) = self.steps
        names = [
            name
            for name, _, inputs in branches(whole, self._raw)
            if inputs.used & indices
        ]
        part = copy.copy(whole)
        part.transformers_ = [
            (name, _like_whole(step, whole) if name in names else "drop", columns)
            for name, step, columns in whole.transformers_
        ]
        return part, np.r_[tuple(whole.output_indices_[name] for name in names)]


def patchable_steps(steps: list[Any], example: Table) -> list[Any]:
    """The leading steps that an `Encoding` can patch."""
    lineage = Lineage.raw(example.n_columns, example.names)
    for n_steps, step in enumerate(steps):
        lineage = trace(step, lineage)
        if lineage.blended:
            has_branches = n_steps == 0 and exact_name(step) == "ColumnTransformer"
            return steps[: n_steps + has_branches]
    return steps


def layers(effects: Sequence[Sequence[Axis]]) -> list[list[int]]:
    """Split effects into groups in which no column has two different axes."""
    groups: list[tuple[dict[int, Axis], list[int]]] = []
    for position, axes in enumerate(effects):
        fitting = (g for g in groups if all(g[0].get(a.index, a) is a for a in axes))
        if (group := next(fitting, None)) is None:
            groups.append(group := ({}, []))
        group[0].update({axis.index: axis for axis in axes})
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


def _raw_patch(axis: Axis) -> Patch:
    assert axis.donor is not None
    return Patch(np.array([axis.index]), axis.donor)


def _lookups(shifts: list[Shift], patches: list[Patch], start: int) -> list[Edit]:
    edits = []
    for shift, patch in zip(shifts, patches, strict=True):
        moved = np.flatnonzero(shift.points != STAY)
        if len(moved) and len(patch.columns):
            edits.append(Edit(start + moved, *patch, shift.points.take(moved)))
    return edits
