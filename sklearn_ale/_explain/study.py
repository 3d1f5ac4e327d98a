"""A model, its rows and the options: all that is known before the grids are built."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from .._data.column import Column
from .._data.frames import as_table
from .._data.sample import Sample, make_sample
from .._data.sampling import made_distinct, row_keys
from .._features.catalog import Catalog
from .._features.cycles import Cycle
from .._features.feature import Feature, NumberInText
from .._grid.scores import Scores
from .._limits import MAX_SEARCHED_FEATURES
from .._models.outputs import make_response, tried
from .._models.response import Response
from .._models.roles import Roles
from .held_out import CvResults, held_out
from .kinds import holds_numbers, reads_as_numbers
from .options import Options
from .periodicity import cycles_in_model


@dataclass(frozen=True)
class Study:
    options: Options
    catalog: Catalog
    sample: Sample
    # With folds, this is the response of the first.
    response: Response
    roles: Roles
    # The names of the features in `categorical_features`.
    declared: set[str]
    cv_results: CvResults | None
    is_tried: bool = False
    _cycles: dict[Feature, tuple[Cycle, ...]] = field(default_factory=dict)

    @cached_property
    def tried(self) -> Study:
        """The study after calling the model on a few rows, which tells its outputs.

        That may be slow, so it waits until the cheap checks are done.
        """
        if self.is_tried:
            return self
        response, sample = tried(self.response, self.sample)
        return replace(self, response=response, sample=sample, is_tried=True)

    @cached_property
    def custom_values(self) -> dict[Feature, object]:
        given = self.options.custom_values or {}
        return {self.catalog.find(key, "custom_values"): given[key] for key in given}

    @cached_property
    def inputs(self) -> list[Feature]:
        """The features that another may be tied to or interact with."""
        used = filter(self.is_used, self.catalog.features)
        return [f for f in used if not self.is_free_text(f)][:MAX_SEARCHED_FEATURES]

    @cached_property
    def keys(self) -> np.ndarray:
        """A hash of what the model reads of each row. Equal rows have equal keys."""
        readers = [f.read for f in self.catalog.features if self.is_used(f)]
        return row_keys(readers[:MAX_SEARCHED_FEATURES], self.sample)

    @cached_property
    def distinct_keys(self) -> np.ndarray:
        return made_distinct(self.keys, self.sample)

    @cached_property
    def scores(self) -> Scores:
        keys = partial(getattr, self, "distinct_keys")
        return Scores(self.sample, keys, self.inputs, self.is_categorical)

    @property
    def finds_regions(self) -> bool:
        by = self.options.by
        return isinstance(by, str) and by == "auto" and by not in self.catalog.names

    @property
    def target_name(self) -> str | None:
        y, train = self.options.y, self.options.train
        name = getattr(train[1] if y is None and train is not None else y, "name", None)
        return name if isinstance(name, str) and name else None

    def cycles(self, feature: Feature) -> tuple[Cycle, ...]:
        """Those of a timestamp that the model has. It is asked only once."""
        if feature not in self._cycles:
            response, sample = self.tried.response, self.tried.sample
            self._cycles[feature] = cycles_in_model(
                response, sample, self.keys, feature
            )
        return self._cycles[feature]

    def is_used(self, feature: Feature) -> bool:
        return not self.roles.used.isdisjoint(feature.columns)

    def is_free_text(self, feature: Feature) -> bool:
        return feature.columns[0] in self.roles.free_text

    def is_encoded(self, feature: Feature) -> bool:
        """Whether it is known to be read as levels or text, whatever it holds."""
        return feature.name in self.declared or self.roles.is_encoded(
            feature.columns[0]
        )

    def is_categorical(self, feature: Feature, column: Column) -> bool:
        if feature.name in self.declared or not column.is_numeric:
            return True
        index = feature.columns[0]
        is_whole_column = self.catalog.by_column[index] == feature
        return is_whole_column and self.roles.is_categorical(index, column)

    def levels_of(self, feature: Feature) -> Column | None:
        """Its values if it is categorical. Plain numbers need not be read for that."""
        is_known = feature.name in self.declared or self.roles.may_be_categorical(
            feature.columns[0]
        )
        if not is_known and feature.read(self._first_row).is_numeric:
            return None
        column = feature.read(self.sample)
        return column if self.is_categorical(feature, column) else None

    @cached_property
    def _first_row(self) -> Sample:
        return self.sample.take(slice(1))


def make_study(
    estimator: object, X: object, options: Options, target: Hashable = None
) -> Study:
    """`estimator` may be the result of `cross_validate`."""
    table = as_table(X)
    catalog = Catalog.of(table, options.feature_names)
    sample = make_sample(table, options.sample_weight)
    catalog = catalog.with_dummies(options.one_hot, sample)
    declared = catalog.declared_categorical(options.categorical_features)
    cv_results = estimator if isinstance(estimator, Mapping) else None
    if cv_results is not None:
        sample = held_out(cv_results, sample, options)
        estimator = cv_results["estimator"][0]
    response = replace(
        make_response(estimator, options.response_method, table), target=target
    )
    roles = Roles(response, sample)
    return _with_numbers_in_text(
        Study(options, catalog, sample, response, roles, declared, cv_results)
    )


def _with_numbers_in_text(study: Study) -> Study:
    loose = (study.catalog.by_column[i] for i in study.sample.table.loose_columns())
    free = [
        f
        for f in loose
        if type(f) is Feature and study.is_used(f) and not study.is_encoded(f)
    ]
    if not (likely := [f for f in free if holds_numbers(study.sample, f.columns[0])]):
        return study
    study = study.tried
    found = [
        NumberInText(f.name, f.columns)
        for f in likely
        if reads_as_numbers(study.response, study.sample, f.columns[0])
    ]
    return replace(study, catalog=study.catalog.with_features(found))
