"""The public report."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from html import escape
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from .._ale import accumulated_local_effects
from .._data.frames import as_table
from .._data.sample import check_weights
from .._decomposition import ALEDecomposition, ale_decomposition
from .._named import check_comparable, is_cv_results, named_models, reusable
from .._result.bunch import is_pair
from .._targets import find_target
from .._typing import Keywords, Seed
from .summary import Fit

# Pairs are looked for among so many of the features that interact most, plus one a
# pair.
_PAIRED = 2
# A pair is shown if it has this share of the strongest feature's total importance.
_NOTICEABLE = 0.02


def ale_report(
    estimator: object,
    X: object,
    y: ArrayLike | None = None,
    *,
    features: object = None,
    pairs: object = 3,
    max_features: int = 30,
    target: Hashable = None,
    title: str = "What drives the model",
    sample_weight: ArrayLike | None = None,
    categorical_features: object = None,
    one_hot: object = "auto",
    feature_names: Iterable[object] | None = None,
    response_method: str = "auto",
    rule: str = "steady",
    max_regions: int = 4,
    confidence_level: float | None = 0.95,
    clusters: object = None,
    n_refits: int = 0,
    train: tuple[object, ArrayLike] | None = None,
    fit_params: Keywords = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> ALEReport:
    """Explain a model on one page, for a reader who has never heard of ALE.

    The page has a summary in words, a ranking, a card per feature with its curve,
    regions and outcomes, and the strongest interactions.

    Parameters
    ----------
    estimator : estimator, callable or dict
        A fitted model, as in :func:`accumulated_local_effects`, or a dict from names to
        such models, to compare them.
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to explain. The page holds none of them.
    y : array-like, default=None
        Their outcomes, to show beside the mean predictions.
    features : list, default=None
        The features to explain. None means all that the model uses.
    pairs : int or list of pairs, default=3
        The most interactions to show for each model, or the pairs to show.
    max_features : int, default=30
        The most cards. The ranking lists every feature.
    target : class label or int, default=None
        The class or output to explain. None shows them all.
    title : str, default="What drives the model"
        The heading of the page.
    sample_weight, categorical_features, one_hot, feature_names, response_method
        As in :func:`accumulated_local_effects`.
    rule, max_regions, clusters, n_refits, train, fit_params, random_state
        Likewise.
    n_jobs, verbose
        Likewise.
    confidence_level : float or None, default=0.95
        Likewise. None draws no bands.

    Returns
    -------
    ALEReport
        It shows itself in a notebook.

    See Also
    --------
    ale_decomposition : The numbers behind the page.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ale import ale_report
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> report = ale_report(Ridge().fit(X, y), X, y, max_features=2)
    >>> "driven most by bmi, s5 and bp" in report.html()
    True
    """
    from .page import render_page  # which imports matplotlib

    check_scalar(max_features, "max_features", Integral, min_val=1)
    if is_cv_results(estimator):
        raise ValueError(
            "ale_report takes one fitted model, or a dict from names to fitted models. "
            "For the result of cross_validate, use ALEDisplay.from_cv_results."
        )
    models = named_models(estimator) or {"model": estimator}
    features, feature_names = reusable(features), reusable(feature_names)
    table = as_table(X)
    _check_effects(features, pairs, table.names or [])
    n_rows, n_columns = table.n_rows, table.n_columns
    weights = check_weights(1 if sample_weight is None else sample_weight, n_rows)
    reading: dict[str, Any] = {
        "feature_names": feature_names,
        "response_method": response_method,
    }
    scales = _scales(models, X, int(np.argmax(weights)), target, reading)
    plain: Callable[..., ALEDecomposition] = partial(
        ale_decomposition,
        X=X,
        target=target,
        sample_weight=sample_weight,
        categorical_features=reusable(categorical_features),
        one_hot=one_hot,
        rule=rule,
        y=y,
        n_jobs=n_jobs,
        verbose=verbose,
        **reading,
    )
    decompositions, surfaces, fits = {}, {}, {}
    for name, model in models.items():
        has_outcomes = y is not None and scales[name] != "decision_function"
        # Listed pairs come first, so that a wrong name is refused at once.
        listed = pairs if isinstance(pairs, list | tuple) else []
        paired = plain(model, features=features, pairs=listed) if listed else None
        decompositions[name] = curves = plain(
            model,
            features=features,
            compare="observed" if has_outcomes else None,
            by="auto",
            max_regions=max_regions,
            confidence_level=confidence_level,
            clusters=clusters,
            n_refits=n_refits,
            train=train,
            fit_params=fit_params,
            random_state=random_state,
        )
        if isinstance(pairs, Integral):
            paired = _with_strongest(partial(plain, model), curves, int(pairs))
        surfaces[name] = list(filter(is_pair, (paired or curves).effects.values()))
        alone = curves.r2 - curves.regions["r2_gain"].sum()
        fits[name] = Fit(alone, curves.r2, paired.r2 if paired else alone)
    rows = f"{np.count_nonzero(weights):,} rows of {n_columns:,} columns"
    rows += ", weighted" * (sample_weight is not None)
    if n_absent := n_rows - np.count_nonzero(weights):
        rows += f"; {n_absent:,} more have no weight"
    outcomes = "Those of the same rows, which flatter a model that was fitted on them."
    facts = {"Rows": f"{rows}.", "Outcomes": "Not given." if y is None else outcomes}
    page = render_page(decompositions, surfaces, fits, facts, title, max_features)
    return ALEReport(page, decompositions)


class ALEReport:
    """A finished report, which :func:`ale_report` makes.

    Parameters
    ----------
    page : str
        The HTML document.
    decompositions : dict
        From each model's name, by default "model", to its :class:`ALEDecomposition`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ale import ale_report
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> ale_report(lambda X: 2 * X[:, 0] + X[:, 1], X).decompositions
    {'model': ALEDecomposition(curves=2, pairs=0, r2=1.000)}
    """

    def __init__(self, page: str, decompositions: dict[str, ALEDecomposition]) -> None:
        self.page = page
        self.decompositions = decompositions

    def html(self) -> str:
        """The whole page, which loads nothing from anywhere else.

        Returns
        -------
        str
            An HTML document.
        """
        return self.page

    def write_html(self, path: str | PathLike[str]) -> None:
        """Save the page as one file.

        Parameters
        ----------
        path : str or path
            Where to write it.
        """
        Path(path).write_text(self.page, encoding="utf-8")

    def __repr__(self) -> str:
        names = ", ".join(map(repr, self.decompositions))
        return f"ALEReport({names}; save it with write_html)"

    def _repr_html_(self) -> str:
        # A frame keeps our styles and the notebook's apart. Without its own base, links
        # within it would lead to the notebook's address.
        page = self.page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe title="ALE report" sandbox="allow-scripts" '
            'style="width:100%;height:80vh;min-height:480px;border:0" '
            f'srcdoc="{escape(page)}"></iframe>'
        )


def _check_effects(features: object, pairs: object, columns: list[str]) -> None:
    listed = features if isinstance(features, list | tuple) else []
    if any(_is_two(entry) and str(entry) not in columns for entry in listed):
        raise ValueError("List single features in `features`, and pairs in `pairs`.")
    if isinstance(pairs, Integral):
        check_scalar(pairs, "pairs", Integral, min_val=0)
    elif not (isinstance(pairs, list | tuple) and all(map(_is_two, pairs))):
        raise ValueError(
            "pairs must be a list of pairs such as [('a', 'b')], or the number of "
            f"strongest pairs to show. Got {pairs!r}."
        )


def _is_two(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def _scales(
    models: Mapping[str, object],
    X: object,
    row: int,
    target: Hashable,
    reading: Mapping[str, Any],
) -> dict[str, str]:
    """Explain each model on one row, to refuse early what cannot go on one page."""
    only = np.arange(as_table(X).n_rows) == row
    outputs = {}
    for name, model in models.items():
        result = accumulated_local_effects(
            model,
            X,
            0,
            sample_weight=only,
            categorical_features=[0],
            one_hot=None,
            **reading,
        )
        outputs[name] = result.response_method, len(result.outputs)
        if target is not None:
            find_target(target, result.outputs, result.classes)
    check_comparable(outputs)
    return {name: scale for name, (scale, _) in outputs.items()}


def _with_strongest(
    decompose: Callable[..., ALEDecomposition], curves: ALEDecomposition, n_pairs: int
) -> ALEDecomposition | None:
    """The curves with the strongest pairs of the features that interact most."""
    ranking = curves.importances
    floor = _NOTICEABLE * ranking["total"].max()
    sizes = ranking["heterogeneity"][ranking["heterogeneity"] > floor]
    likely = list(sizes.nlargest(_PAIRED + n_pairs).index)
    if not n_pairs or len(likely) < 2:
        return None
    found = decompose(features=likely, pairs=n_pairs).interactions["importance"]
    pairs = list(found.index[found > floor])
    return decompose(features=list(curves.effects), pairs=pairs) if pairs else None
