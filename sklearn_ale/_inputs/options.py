"""The options that every entry point shares, checked in one place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from .._limits import MAX_GRID_VALUES, check_limit

_CHOICES = {
    "response_method": (
        "auto",
        "predict",
        "predict_proba",
        "decision_function",
        "log_odds",
    ),
    "grid": ("quantile", "uniform"),
    "center": ("mean", "midpoint", "first"),
    "method": ("auto", "brute", "structure"),
}


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `accumulated_local_effects`, which documents them."""

    sample_weight: Any = None
    categorical_features: Any = None
    feature_names: Any = None
    response_method: str = "auto"
    percentiles: tuple[float, float] = (0, 1)
    grid_resolution: int | str = "auto"
    grid: str = "quantile"
    custom_values: Mapping[Any, Any] | None = None
    center: str = "mean"
    by: Any = None
    confidence_level: float | None = None
    y: Any = None
    n_refits: int = 0
    random_state: Any = None
    method: str = "auto"
    n_jobs: int | None = None
    batch_size: int | str = "auto"
    verbose: int = 0

    @classmethod
    def pick(cls, arguments: Mapping[str, Any]) -> Options:
        """The options among a function's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Options:
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in keywords if name not in known]:
            raise TypeError(
                f"Unexpected keyword argument {unknown[0]!r}. The options are "
                f"{', '.join(known)}."
            )
        return cls(**keywords)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(getattr(self, name), name, choices)
        self._check_grid()
        self._check_bands()
        _check_auto_or_integer(self.batch_size, "batch_size", minimum=1)
        check_scalar(self.verbose, "verbose", Integral, min_val=0)
        if self.n_jobs is not None and not check_scalar(
            self.n_jobs, "n_jobs", Integral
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
        check_random_state(self.random_state)
        check_scalar(self.n_refits, "n_refits", Integral, min_val=0)
        if self.n_refits == 1:
            raise ValueError("n_refits=1 gives no band. Use 0, or about 100.")
        if self.n_refits and self.y is None:
            raise ValueError("n_refits needs the target to refit on: pass y as well.")


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}. Got {value!r}.")


def _check_auto_or_integer(value: Any, name: str, minimum: int) -> None:
    is_auto = isinstance(value, str) and value == "auto"
    if not (is_auto or (isinstance(value, Integral) and int(value) >= minimum)):
        raise ValueError(
            f"{name} must be 'auto' or an integer of at least {minimum}. Got {value!r}."
        )
