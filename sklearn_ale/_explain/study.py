"""Check one call's arguments and build its grids, before any heavy work."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from math import comb
from numbers import Integral
from typing import Any, Self

from .._data.features import FeatureIndex
from .._data.frames import as_table
from .._data.groups import cluster_numbers, with_groups
from .._data.sample import make_sample
from .._grid.axis import NumericAxis, Term
from .._grid.builder import GridBuilder
from .._limits import (
    MAX_SEARCHED_FEATURES,
)
from .._models.response import Response
from .._models.roles import Roles
from .._models.scales import make_response, tried
from .._scan.scanner import Scanner
from .._scan.workers import Workers
from . import folds
from .kinds import (
    holds_numbers,
    reads_as_numbers,
    responds_to_cycle,
    takes_infinity,
    why_not_levels,
)
from .options import Options
from .sizes import check_n_pairs, check_sizes

_HEAD_ROWS = 1_000

# The column positions of some curves and pairs.
Entries = list[tuple[int, ...]]


class Study:
    """A model, its rows and the options. `estimator` may be `cross_validate`'s dict."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        options: Options,
        sample_weight: Any = None,
        by: Any = None,
        y: Any = None,
        clusters: Any = None,
        train: Any = None,
    ) -> None:
        table = self.table = as_table(X)
        self.options, self.y, self.sample_weight = options, y, sample_weight
        self.clusters, self.train = clusters, train
        self._check_bands()
        self.index = FeatureIndex(table, options.feature_names)
        sample = make_sample(table, self.index, sample_weight, options.one_hot)
        declared = self.index.declared_categorical(options.categorical_features)
        self.folds = estimator if isinstance(estimator, Mapping) else None
        if self.folds is not None:
            sample = folds.held_out(self.folds, sample, options, by)
            estimator = self.folds["estimator"][0]
        self.sample, self._is_tried = sample, False
        self.response = make_response(estimator, options.response_method, table)
        self.roles = Roles(self.response, sample, declared)
        self.used = {self.index.feature_of(column) for column in self.roles.used}
        self._find_numbers_in_text()
        self.finds_regions = (
            isinstance(by, str) and by == "auto" and by not in self.index.names
        )
        if by is not None and not self.finds_regions:
            self.sample = with_groups(
                self.sample, self.index, by, self.roles.is_categorical
            )
        if clusters is not None and options.has_row_band:
            self.sample = replace(
                self.sample, units=cluster_numbers(clusters, self.sample, self.index)
            )
        self.workers = Workers(estimator, options.n_jobs, options.verbose)
        # What `features=None` has left out, and why.
        self.skipped: dict[str, str] = {}

    def _check_bands(self) -> None:
        options = self.options
        if "observed" in options.comparisons and self.y is None:
            raise ValueError("compare='observed' needs the outcomes: pass y as well.")
        if options.n_refits and self.y is None and self.train is None:
            raise ValueError(
                "n_refits needs the target to refit on: pass y as well or, if the "
                "model was fitted on other rows than X, train=(X_train, y_train)."
            )
        if self.train is not None and not (
            isinstance(self.train, tuple | list) and len(self.train) == 2
        ):
            raise ValueError("train must be the pair (X_train, y_train).")
        if not options.n_refits and (self.train is not None or options.fit_params):
            raise ValueError("train and fit_params are for refits. Pass n_refits too.")
        if self.clusters is not None and not (options.n_refits or options.has_row_band):
            raise ValueError(
                "clusters are for a band. Pass confidence_level or n_refits."
            )

    def with_options(self, **changes: Any) -> Self:
        """The same model and rows, with other comparisons or without a band."""
        other = copy.copy(self)
        other.options = replace(self.options, **changes)
        if not other.options.has_row_band:
            other.sample = replace(self.sample, units=None)
        return other

    @property
    def target_name(self) -> str | None:
        y = self.train[1] if self.y is None and self.train is not None else self.y
        name = getattr(y, "name", None)
        return name if isinstance(name, str) and name else None

    def tried(self) -> Response:
        """Call the model on a few rows. That waits until the cheap checks are done."""
        if not self._is_tried:
            self.response, self.sample = tried(self.response, self.sample)
            self._is_tried = True
        return self.response

    def _find_numbers_in_text(self) -> None:
        loose = set(self.sample.table.loose_columns()) & self.used
        free = (index for index in loose if not self.roles.is_encoded(index))
        if likely := [index for index in free if holds_numbers(self.sample, index)]:
            response = self.tried()
            found = {i for i in likely if reads_as_numbers(response, self.sample, i)}
            self.sample = replace(self.sample, numbers_in_text=found)

    def entries(self, features: Any) -> Entries:
        """One entry per feature or pair. None means each feature worth explaining."""
        if features is not None:
            return self.index.read_all(features, "features")
        entries, times = [], set(self.sample.table.time_columns())
        for index in self.sample.features():
            if reason := self._why_skipped(index):
                self.skipped[self.index.name(index)] = reason
            else:
                entries += [index, *(self._cycles(index) if index in times else ())]
        return [(index,) for index in entries]

    def other_features(self) -> list[int]:
        """The features that another one may interact with, as many as we can search."""
        features = [
            i
            for i in self.sample.features()
            if i in self.used and i not in self.roles.free_text
        ]
        head = self.sample.take(slice(_HEAD_ROWS))
        times = self.used.intersection(self.sample.table.time_columns())
        dated = sorted(i for i in times if head.column(i).values.dtype.kind == "M")
        cycles = [own for index in dated for own in self._free_cycles(index)]
        return features[:MAX_SEARCHED_FEATURES] + cycles

    def _free_cycles(self, index: int) -> list[int]:
        """A column that has a cycle's name takes its place."""
        cycles = self.index.cycles_of(index)
        return [own for own in cycles if self.index.name(own) not in self.index.names]

    def _why_skipped(self, index: int) -> str | None:
        if index not in self.used:
            return "the model does not use it"
        if index in self.roles.free_text:
            return "free text"
        if index in self._custom or not self.roles.may_be_categorical(index):
            return None
        column = self.sample.column(index)
        return (
            why_not_levels(column) if self.roles.is_categorical(index, column) else None
        )

    def _cycles(self, index: int) -> list[int]:
        is_time = self.sample.column(index).values.dtype.kind == "M"
        if not is_time or self.roles.is_encoded(index):
            return []
        free = self._free_cycles(index)
        return [i for i in free if responds_to_cycle(self.tried(), self.sample, i)]

    @cached_property
    def _custom(self) -> dict[int, Any]:
        return {
            self.index.position(feature, "custom_values"): values
            for feature, values in (self.options.custom_values or {}).items()
        }

    def pairs(self, pairs: Any, entries: Entries) -> Entries:
        """The listed pairs; for "all" or a number, every pair of the curves."""
        is_count = isinstance(pairs, Integral) and not isinstance(pairs, bool)
        if pairs is None or (is_count and pairs == 0):
            return []
        if (is_count and pairs > 0) or (isinstance(pairs, str) and pairs == "all"):
            curves = list(dict.fromkeys(own[0] for own in entries if len(own) == 1))
            check_n_pairs(comb(len(curves), 2))
            return list(combinations(curves, 2))
        if not isinstance(pairs, str | Integral):
            listed = self.index.read_all(pairs, "pairs")
            if all(len(entry) == 2 for entry in listed):
                return listed
        raise ValueError(
            "pairs must be a list of pairs such as [('a', 'b')], 'all', or the "
            f"number of strongest pairs to keep. Got {pairs!r}."
        )

    def build_terms(self, entries: Entries) -> list[Term]:
        """Give each entry its axes. Integer columns may become floats to hold them."""
        if not entries:
            why = "".join(
                f" {name!r} was skipped: {why}."
                for name, why in [*self.skipped.items()][:3]
            )
            raise ValueError(f"There is no feature to explain. Name at least one.{why}")
        check_n_pairs(sum(len(entry) == 2 for entry in entries))
        options = self.options
        builder = GridBuilder(
            self.sample,
            self.index.name,
            self.roles.is_categorical,
            self.used,
            options.grid_resolution,
            options.grid,
            options.percentiles,
            self._custom,
            options.is_steady,
        )
        mapper = partial(self.workers.map_columns, self.sample)
        terms, self.sample = builder.build(entries, mapper)
        self._check_size(terms)
        self.tried()
        self._check_size(terms)  # again, now that the number of outputs is known
        for axis in {axis for term in terms for axis in term}:
            if isinstance(axis, NumericAxis) and axis.counts_infinite:
                axis.counts_infinite = takes_infinity(
                    self.response, self.sample, axis.index
                )
        return terms

    def scanner(self, terms: Sequence[Term], later: Sequence[Term]) -> Scanner:
        responses, sample = [self.response], self.sample
        if self.folds is not None:
            responses, sample = folds.by_fold(self.folds, self.response, sample)
        how = self.options.method, self.options.batch_size, self.workers
        return Scanner(responses, sample, terms, *how, later)

    def _check_size(self, terms: list[Term]) -> None:
        n_groups, n_outputs = len(self.sample.group_labels), len(self.response.outputs)
        check_sizes(terms, n_groups, n_outputs, self.options)
