"""The options that every entry point shares, checked in one place."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar

from .._limits import MAX_GRID_VALUES, MAX_GROUPS, check_limit
from .._typing import CustomValues, Keywords, Seed

_SCALES = ("auto", "predict", "predict_proba", "decision_function", "log_odds", "log")
_CHOICES = {
    "response_method": _SCALES,
    "grid": ("quantile", "uniform"),
    "center": ("mean", "midpoint", "first"),
    "rule": ("steady", "aleplot"),
    "method": ("auto", "brute", "structure"),
}


@dataclass(frozen=True)
class Options:
    """The keywords that `accumulated_local_effects` documents."""

    sample_weight: ArrayLike | None
    categorical_features: object
    one_hot: object
    feature_names: Iterable[object] | None
    response_method: str
    percentiles: tuple[float, float]
    grid_resolution: int | str
    grid: str
    custom_values: CustomValues
    center: str
    rule: str
    compare: Iterable[str] | None
    by: object
    max_regions: int
    confidence_level: float | None
    clusters: object
    y: ArrayLike | None
    n_refits: int
    train: tuple[object, ArrayLike] | None
    fit_params: Keywords
    random_state: Seed
    method: str
    n_jobs: int | None
    batch_size: int | str
    verbose: int

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick them from an entry point's `locals()`, so that it cannot forget one."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    @property
    def comparisons(self) -> list[str]:
        if self.compare is None:
            return []
        return [self.compare] if isinstance(self.compare, str) else list(self.compare)

    @property
    def is_steady(self) -> bool:
        return self.rule == "steady"

    @property
    def has_row_band(self) -> bool:
        return self.confidence_level is not None and not self.n_refits

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(getattr(self, name), name, choices)
        for kind in self.comparisons:
            check_choice(kind, "Each entry of compare", ("pd", "marginal", "observed"))
        is_auto = isinstance(self.one_hot, str) and self.one_hot == "auto"
        if not (is_auto or isinstance(self.one_hot, Mapping | None)):
            raise ValueError(
                "one_hot must be 'auto', None, or a dict from a feature's name to its "
                f"dummy columns. Got {self.one_hot!r}."
            )
        self._check_grid()
        self._check_bands()
        self._check_companions()
        _check_auto_or_integer(self.batch_size, "batch_size", minimum=1)
        check_scalar(
            self.max_regions, "max_regions", Integral, min_val=1, max_val=MAX_GROUPS
        )
        check_scalar(self.verbose, "verbose", Integral, min_val=0)
        if (
            self.n_jobs is not None
            and check_scalar(self.n_jobs, "n_jobs", Integral) == 0
        ):
            raise ValueError(
                "n_jobs=0 has no meaning. Use 1, more, or -1 for all cores."
            )

    def _check_grid(self) -> None:
        _check_auto_or_integer(self.grid_resolution, "grid_resolution", minimum=2)
        if not isinstance(self.grid_resolution, str):
            check_limit(
                self.grid_resolution,
                MAX_GRID_VALUES,
                "grid_resolution is {}",
                "A few hundred values resolve any curve; try 'auto'.",
            )
        bounds = np.asarray(self.percentiles)
        is_pair = bounds.shape == (2,) and bounds.dtype.kind in "iuf"
        if not (is_pair and 0 <= bounds[0] < bounds[1] <= 1):
            raise ValueError(
                "percentiles must be two increasing numbers in [0, 1], such as "
                f"(0.05, 0.95). Got {self.percentiles!r}."
            )
        if not isinstance(self.custom_values, Mapping | None):
            raise TypeError(
                "custom_values must be a dict from feature to grid values, got a "
                f"{type(self.custom_values).__name__}."
            )

    def _check_bands(self) -> None:
        level = self.confidence_level
        if level is not None and not (isinstance(level, Real) and 0 < level < 1):
            raise ValueError(
                "confidence_level must be between 0 and 1, such as 0.95. Got "
                f"{level!r}."
            )
        if not isinstance(self.fit_params, Mapping | None):
            raise TypeError("fit_params must be a dict of further arguments of `fit`.")
        check_random_state(self.random_state)
        check_scalar(self.n_refits, "n_refits", Integral, min_val=0)
        if self.n_refits == 1:
            raise ValueError("n_refits=1 gives no band. Use 0, or about 100.")

    def _check_companions(self) -> None:
        """Some options need others."""
        if "observed" in self.comparisons and self.y is None:
            raise ValueError("compare='observed' needs the outcomes: pass y as well.")
        if self.n_refits and self.y is None and self.train is None:
            raise ValueError(
                "n_refits needs the target to refit on: pass y as well or, if the "
                "model was fitted on other rows than X, train=(X_train, y_train)."
            )
        is_pair = isinstance(self.train, tuple | list) and len(self.train) == 2
        if self.train is not None and not is_pair:
            raise ValueError("train must be the pair (X_train, y_train).")
        if not self.n_refits and (self.train is not None or self.fit_params):
            raise ValueError("train and fit_params are for refits. Pass n_refits too.")
        if self.clusters is not None and not (self.n_refits or self.has_row_band):
            raise ValueError(
                "clusters are for a band. Pass confidence_level or n_refits."
            )


def check_choice(value: object, name: str, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}. Got {value!r}.")


def _check_auto_or_integer(value: object, name: str, minimum: int) -> None:
    is_auto = isinstance(value, str) and value == "auto"
    if not (is_auto or (isinstance(value, Integral) and int(value) >= minimum)):
        raise ValueError(
            f"{name} must be 'auto' or an integer of at least {minimum}. Got {value!r}."
        )
