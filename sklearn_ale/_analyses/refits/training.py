"""Repeat a model's training: check that we can, and do it on resampled rows."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from ..._data.column import read_column
from ..._data.frames import as_table
from ..._data.sample import Sample
from ..._data.sampling import subsample
from ..._explain.labels import cluster_numbers
from ..._explain.study import Study
from ..._features.catalog import Catalog
from ..._features.dummies import DummySet
from ..._models import cloning
from ..._models.outputs import fitted_columns, for_model
from ..._models.walk import transform_through

# Enough rows of a class for an inner five-fold split.
_ROWS_PER_CLASS = 5
# A clone is the same model if its predictions on so many rows are off by this share of
# their spread, or by so many times what clones differ by among themselves.
_COMPARED_ROWS, _SAME, _AS_CLONES, _MOST_CLONES = 1_000, 1e-3, 1.3, 8


class Training:
    """All that a worker needs for a refit. Making it checks that refits can work."""

    def __init__(self, study: Study) -> None:
        response, options = study.response, study.options
        if not hasattr(response.model, "get_params") or cloning.is_frozen(
            response.model
        ):
            raise ValueError(
                "n_refits needs an estimator that can be refitted, not a function, a "
                "native booster or a FrozenEstimator. Pass the scikit-learn estimator "
                "itself, or use confidence_level alone."
            )
        self.rows, self.y, catalog = _training_rows(study)
        self.response = replace(
            response, front=fitted_columns(response.model, self.rows.table)
        )
        self.template = cloning.settled(response.model)
        self.takes_halves = cloning.splits_rows(self.template)
        self.keywords = cloning.fit_keywords(response.model)
        self.units = np.arange(len(self.y))
        if options.clusters is not None:
            self.units = cluster_numbers(options.clusters, self.rows, catalog)
        # Codes, with how many rows of each code a sample must hold.
        self.required = [
            (codes, 1) for codes in _level_codes(study, self.rows, catalog)
        ]
        if (classes := response.class_list) is not None and self.y.size == len(self.y):
            codes, labels = read_column(self.y.ravel()).levels()
            if set(labels.tolist()) != set(classes):
                raise ValueError(
                    f"y has the classes {labels.tolist()}, but the model has "
                    f"{classes}. Refits need rows of each of its classes."
                )
            self.required.append((codes, _ROWS_PER_CLASS))
        self.given = self._matching_arguments(
            _ways_to_fit(study, options.fit_params or {})
        )

    def refit(self, seed: int) -> object:
        rng = np.random.default_rng(seed)
        return self._fit(
            cloning.seeded_clone(self.template, rng), self._draw(rng), self.given
        )

    def _draw(self, rng: np.random.Generator) -> np.ndarray:
        """Whole units, with replacement, or else half of them without.

        Both vary about as much. Halves have no copies of a row, which would land on
        both sides of a split that the model makes for itself.
        """
        n_units = self.units.max() + 1
        if self.takes_halves:
            counts = 1 * (rng.permutation(n_units) < (n_units + rng.integers(2)) // 2)
        else:
            counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        counts = counts[self.units]
        for codes, minimum in self.required:
            _top_up(counts, codes, minimum, rng)
        return np.repeat(np.arange(len(counts)), counts)

    def _fit(self, model: Any, rows: np.ndarray, given: Mapping[str, object]) -> Any:
        X = transform_through(self.response.front, self.rows.table.edited(rows, []))
        arguments = {
            name: _take(value, rows) if _is_per_row(name, value, len(self.y)) else value
            for name, value in given.items()
        }
        try:
            cloning.ask_for(model, self.keywords.keys() - given.keys())
            model.fit(X, self.y[rows], **self.keywords | arguments)
        except Exception as error:
            error.add_note(
                "Raised while ALE refitted a clone of the model. If `fit` needs more "
                "than X and y, pass that in fit_params."
            )
            raise
        return model

    def _matching_arguments(self, ways: list[dict[str, object]]) -> dict[str, object]:
        """Those arguments of `fit` with which a clone becomes about the given model."""
        some = self.rows.take(subsample(len(self.rows), _COMPARED_ROWS).rows).table
        wanted = self.response.raw(some.copy_native())
        spread = np.sqrt(wanted.var(axis=1).mean()) + 1e-6 * abs(wanted).max() + 1e-300
        rng, everyone = np.random.default_rng(0), np.arange(len(self.y))

        def clone_predictions(given: dict[str, object], is_varied: bool) -> np.ndarray:
            model = cloning.seeded_clone(self.template, rng, all_seeds=is_varied)
            fitted = self._fit(
                model, rng.permutation(everyone) if is_varied else everyone, given
            )
            return for_model(self.response, fitted).raw(some.copy_native())

        def gap(first: np.ndarray, second: np.ndarray) -> float:
            return (
                np.sqrt(np.mean((first - second) ** 2)) / spread
                if first.shape == second.shape
                else np.inf
            )

        tries = []
        for given in ways:
            tries.append((given, [clone_predictions(given, False)]))
            if gap(wanted, tries[-1][1][0]) <= _SAME:
                return given
        # Chance or the order of the rows may be all that sets the model apart.
        given, clones = min(tries, key=lambda own: gap(wanted, own[1][0]))
        while len(clones) < _MOST_CLONES:
            clones.append(clone_predictions(given, True))
            nearest = min(gap(wanted, own) for own in clones)
            usual = max(gap(*pair) for pair in combinations(clones, 2))
            if nearest <= _AS_CLONES * usual:
                return given
            if nearest > usual * 100 / len(clones) ** 2:
                break
        raise ValueError(
            "A clone that is fitted on these rows is not this model: its predictions "
            f"are off by {nearest:.1%} of their spread, so refits would describe "
            "another one. If the model was fitted on other rows, pass those as "
            "train=(X, y). If `fit` had further arguments, such as sample_weight, "
            "base_margin or init_score, pass them in fit_params."
        )


def _training_rows(study: Study) -> tuple[Sample, np.ndarray, Catalog]:
    table, y, catalog = study.sample.table, study.options.y, study.catalog
    if (train := study.options.train) is not None:
        table, y = as_table(train[0]), train[1]
        is_alike = table.n_columns == len(catalog.names)
        catalog = Catalog.of(table, study.options.feature_names if is_alike else None)
    assert y is not None
    if np.shape(y)[:1] != (table.n_rows,):
        raise ValueError(
            f"y has shape {np.shape(y)}, but its X has {table.n_rows} rows. Pass the "
            "target of the same rows."
        )
    return Sample(table), np.asarray(y), catalog


def _ways_to_fit(study: Study, given: Mapping[str, object]) -> list[dict[str, object]]:
    """The explained rows' weights may or may not have gone into the fit."""
    keyword = cloning.weight_keyword(study.response.model)
    if (
        study.options.sample_weight is None
        or study.options.train is not None
        or not keyword
        or keyword in given
    ):
        return [dict(given)]
    weights = np.broadcast_to(
        np.asarray(study.options.sample_weight, float), study.sample.table.n_rows
    )
    return [{**given, keyword: weights}, dict(given)]


def _is_per_row(name: str, value: object, n_rows: int) -> bool:
    if isinstance(value, list) and not name.rpartition("__")[2].startswith("eval"):
        return len(value) == n_rows
    return getattr(value, "shape", ())[:1] == (n_rows,)


def _take(value: Any, rows: np.ndarray) -> Any:
    return value.iloc[rows] if hasattr(value, "iloc") else np.asarray(value)[rows]


def _level_codes(study: Study, rows: Sample, catalog: Catalog) -> list[np.ndarray]:
    """The codes of each column whose levels a refit must know to explain all rows."""
    found = []
    for feature in filter(study.is_used, study.catalog.features):
        is_there = feature.name in catalog.names and not isinstance(feature, DummySet)
        if is_there and study.levels_of(feature):
            column = catalog.find(feature.name).read(rows)
            codes, labels = column.levels()
            if len(labels) <= len(rows) / 2:  # all of free text would be all rows
                found.append(codes)
    return found


def _top_up(
    counts: np.ndarray, codes: np.ndarray, minimum: int, rng: np.random.Generator
) -> None:
    """Add rows that were not drawn, for the levels of which too few were."""
    available = np.bincount(codes)
    short = np.minimum(available, minimum) - np.bincount(codes, counts > 0).astype(int)
    for level in np.flatnonzero(short > 0):
        free = np.flatnonzero((codes == level) & (counts == 0))
        counts[rng.choice(free, short[level], replace=False)] = 1
