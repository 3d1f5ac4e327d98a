"""Check one call's arguments and build its grids, before any heavy work."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from math import comb, prod
from numbers import Integral
from typing import Any

from .._grid.builder import Effect, GridBuilder
from .._inputs.features import FeatureIndex, Term
from .._inputs.frames import as_table
from .._inputs.options import Options
from .._inputs.response import Response, make_response
from .._inputs.roles import Roles
from .._inputs.sample import Sample, make_sample
from .._limits import (
    MAX_PAIR_CELLS,
    MAX_PAIR_CELLS_WITH_BAND,
    MAX_PAIRS,
    MAX_RESULT_VALUES,
    check_limit,
)
from .workers import column_mapper

_COARSER = "Lower grid_resolution, or list fewer levels in custom_values."


@dataclass(frozen=True)
class Study:
    """A model, its rows, and the axes of the effects to estimate."""

    response: Response
    sample: Sample
    effects: list[Effect]
    options: Options

    @property
    def has_row_band(self) -> bool:
        return _has_row_band(self.options)


class Inputs:
    """The checked arguments of a call, from which the caller picks its terms."""

    def __init__(self, estimator: Any, X: Any, options: Options) -> None:
        table = as_table(X)
        self.options = options
        self.index = FeatureIndex(table, options.feature_names)
        declared = self.index.declared_categorical(options.categorical_features)
        self.sample = make_sample(table, self.index, options.sample_weight, options.by)
        self.response = make_response(estimator, options.response_method, self.sample)
        self.roles = Roles(estimator, table, declared)

    def output_names(self) -> list[Any]:
        """A regressor has to predict one row to tell its number of outputs."""
        n_outputs = self.response.known_outputs
        if self.response.classes is None:
            n_outputs = len(
                self.response(self.sample.take(slice(1)).table.copy_native())
            )
        return self.response.output_names(n_outputs)

    def terms(self, features: Any) -> list[Term]:
        """One term per entry. None means each column that the model uses."""
        if features is None:
            return [(index,) for index in sorted(self.roles.used)]
        return self.index.terms(features)

    def pair_terms(self, pairs: Any, terms: list[Term]) -> list[Term]:
        """The listed pairs; for "all" or a number, every pair of the curves."""
        if pairs is None:
            return []
        is_count = isinstance(pairs, Integral) and not isinstance(pairs, bool)
        if (is_count and pairs >= 0) or (isinstance(pairs, str) and pairs == "all"):
            curves = list(dict.fromkeys(term[0] for term in terms if len(term) == 1))
            _check_n_pairs(comb(len(curves), 2) if pairs else 0)
            return list(combinations(curves, 2)) if pairs else []
        listed = (
            []
            if is_count or isinstance(pairs, str | bool)
            else self.index.terms(pairs, "pairs")
        )
        if (
            is_count
            or isinstance(pairs, str | bool)
            or any(len(t) != 2 for t in listed)
        ):
            raise ValueError(
                "pairs must be a list of pairs such as [('a', 'b')], 'all', or the "
                f"number of strongest pairs to keep. Got {pairs!r}."
            )
        return listed

    def study(self, terms: list[Term]) -> Study:
        if not terms:
            raise ValueError("There is no feature to explain. Name at least one.")
        _check_n_pairs(sum(len(term) == 2 for term in terms))
        n_columns = len({index for term in terms for index in term})
        mapper = column_mapper(
            self.options.n_jobs, self.response.model, self.sample, n_columns
        )
        builder = GridBuilder(self.sample, self.index, self.roles, self.options)
        effects, sample = builder.build(terms, mapper)
        self._check_size(effects)
        return Study(self.response, sample, effects, self.options)

    def _check_size(self, effects: list[Effect]) -> None:
        sizes = [prod(axis.n_points for axis in axes) for axes in effects]
        for axes, size in zip(effects, sizes, strict=True):
            if len(axes) == 2:
                pair = f"The pair {tuple(axis.name for axis in axes)}"
                check_limit(size, MAX_PAIR_CELLS, pair + " has {} grid cells", _COARSER)
                if _has_row_band(self.options):
                    what = pair + " needs a band on {} grid cells"
                    check_limit(size, MAX_PAIR_CELLS_WITH_BAND, what, _COARSER)
        n_copies = (1 + len(self.sample.group_labels)) * (1 + self.options.n_refits)
        check_limit(
            sum(sizes) * self.response.known_outputs * n_copies,
            MAX_RESULT_VALUES,
            "The result would hold {} grid values, over all classes, groups and refits",
            "Ask for fewer effects at a time, or lower grid_resolution.",
        )


def _has_row_band(options: Options) -> bool:
    return options.confidence_level is not None and not options.n_refits


def _check_n_pairs(n_pairs: int) -> None:
    remedy = "List the pairs, or pass only the most important features."
    check_limit(n_pairs, MAX_PAIRS, "That makes {} pairs", remedy)
