"""Several models that are explained side by side, from a dict of them."""

from collections.abc import Iterator, Mapping
from typing import Any


def is_cv_results(estimator: object) -> bool:
    """Any other dict has models by name."""
    return isinstance(estimator, Mapping) and (
        "fit_time" in estimator or isinstance(estimator.get("estimator"), list | tuple)
    )


def named_models(estimator: object) -> dict[str, object] | None:
    """None if `estimator` is one model, or the result of `cross_validate`."""
    if not isinstance(estimator, Mapping) or is_cv_results(estimator):
        return None
    if not estimator:
        raise ValueError("The dict of models is empty. Pass at least one fitted model.")
    return {str(name): model for name, model in estimator.items()}


def reusable(argument: Any) -> Any:
    """An iterator would be used up by the first of several calls."""
    return list(argument) if isinstance(argument, Iterator) else argument


def check_comparable(outputs: Mapping[str, tuple[str, int]]) -> None:
    """`outputs` has each model's scale, and its number of outputs."""
    # A function may return probabilities without our knowing.
    if len({(scale.removesuffix("_proba"), n) for scale, n in outputs.values()}) > 1:
        raise ValueError(
            f"The models' scales or numbers of outputs differ: {outputs}. Choose a "
            "response_method that all have, or explain each on its own."
        )
