"""Check one call's arguments and build its grids, before any heavy work."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from math import comb, prod
from numbers import Integral
from typing import Any

from .._data.features import FeatureIndex
from .._data.frames import as_table
from .._data.sample import make_sample
from .._grid.axis import Term
from .._grid.builder import GridBuilder
from .._limits import (
    MAX_PAIR_CELLS,
    MAX_PAIR_CELLS_WITH_BAND,
    MAX_PAIRS,
    MAX_RESULT_VALUES,
    check_limit,
)
from .._models.response import make_response
from .._models.roles import Roles
from .._scan.scanner import Scanner
from .._scan.workers import Workers
from . import folds
from .options import Options

_COARSER = "Lower grid_resolution, or list fewer levels in custom_values."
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
    ) -> None:
        table = as_table(X)
        self.options, self.y = options, y
        self.index = FeatureIndex(table, options.feature_names)
        declared = self.index.declared_categorical(options.categorical_features)
        self.sample = make_sample(table, self.index, sample_weight, by)
        self.folds = estimator if isinstance(estimator, Mapping) else None
        if self.folds is not None:
            self.sample = folds.held_out(self.folds, self.sample, options)
            estimator = self.folds["estimator"][0]
        if options.n_refits and y is None:
            raise ValueError("n_refits needs the target to refit on: pass y as well.")
        self.response = make_response(estimator, options.response_method, self.sample)
        self.roles = Roles(estimator, table, declared)
        self.workers = Workers(estimator, options.n_jobs, options.verbose)

    def output_names(self) -> list[Any]:
        """A regressor has to predict one row to tell its number of outputs."""
        n_outputs = self.response.known_outputs
        if self.response.classes is None:
            row = self.sample.take(slice(1)).table.copy_native()
            n_outputs = len(self.response(row))
        return self.response.output_names(n_outputs)

    def entries(self, features: Any) -> Entries:
        """One entry per feature or pair. None means each column that the model uses."""
        if features is None:
            return [(index,) for index in sorted(self.roles.used)]
        return self.index.read_all(features, "features")

    def pairs(self, pairs: Any, entries: Entries) -> Entries:
        """The listed pairs; for "all" or a number, every pair of the curves."""
        is_count = isinstance(pairs, Integral) and not isinstance(pairs, bool)
        if pairs is None or (is_count and pairs == 0):
            return []
        if (is_count and pairs > 0) or (isinstance(pairs, str) and pairs == "all"):
            curves = list(dict.fromkeys(own[0] for own in entries if len(own) == 1))
            _check_n_pairs(comb(len(curves), 2))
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
            raise ValueError("There is no feature to explain. Name at least one.")
        _check_n_pairs(sum(len(entry) == 2 for entry in entries))
        options = self.options
        custom = {
            self.index.position(feature, "custom_values"): values
            for feature, values in (options.custom_values or {}).items()
        }
        builder = GridBuilder(
            self.sample,
            self.index.names,
            self.roles.is_categorical,
            self.roles.used,
            options.grid_resolution,
            options.grid,
            options.percentiles,
            custom,
            options.is_steady,
        )
        mapper = partial(self.workers.map_columns, self.sample)
        terms, self.sample = builder.build(entries, mapper)
        self._check_size(terms)
        return terms

    def scanner(self, terms: Sequence[Term]) -> Scanner:
        responses, sample = [self.response], self.sample
        if self.folds is not None:
            responses, sample = folds.by_fold(self.folds, self.response, sample)
        how = self.options.method, self.options.batch_size, self.workers
        return Scanner(responses, sample, terms, *how)

    def _check_size(self, terms: list[Term]) -> None:
        sizes = [prod(axis.n_points for axis in term) for term in terms]
        for term, size in zip(terms, sizes, strict=True):
            if len(term) == 2:
                pair = f"The pair {tuple(axis.name for axis in term)}"
                check_limit(size, MAX_PAIR_CELLS, pair + " has {} grid cells", _COARSER)
                if self.options.has_row_band:
                    what = pair + " needs a band on {} grid cells"
                    check_limit(size, MAX_PAIR_CELLS_WITH_BAND, what, _COARSER)
        n_copies = (1 + len(self.sample.group_labels)) * (1 + self.options.n_refits)
        check_limit(
            sum(sizes) * self.response.known_outputs * n_copies,
            MAX_RESULT_VALUES,
            "The result would hold {} grid values, over all classes, groups and refits",
            "Ask for fewer effects at a time, or lower grid_resolution.",
        )


def _check_n_pairs(n_pairs: int) -> None:
    remedy = "List the pairs, or pass only the most important features."
    check_limit(n_pairs, MAX_PAIRS, "That makes {} pairs", remedy)
