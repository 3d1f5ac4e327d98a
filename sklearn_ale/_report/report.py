"""The public report."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from html import escape
from itertools import combinations
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.utils import check_scalar
from tqdm import tqdm

from .._decomposition import ALEDecomposition, decompose
from .._explain.fit import measure_fit
from .._explain.options import Options
from .._explain.steps import explain
from .._explain.study import Study
from .._plot.series import choose_outputs
from .._result.bunch import ALEResult, from_bunches, to_bunch
from .summary import Fit

# Pairs are looked for among so many of the features that interact most, plus one a
# pair.
_PAIRED = 2
# A pair is shown if it has this share of the strongest feature's total importance.
_NOTICEABLE = 0.02
_SECONDS_WITHOUT_PROGRESS = 5


def ale_report(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    pairs: int = 3,
    max_features: int = 30,
    target: Any = None,
    title: str = "What drives the model",
    sample_weight: Any = None,
    categorical_features: Any = None,
    one_hot: Any = "auto",
    feature_names: Any = None,
    response_method: str = "auto",
    max_regions: int = 4,
    confidence_level: float | None = 0.95,
    clusters: Any = None,
    n_refits: int = 0,
    train: Any = None,
    fit_params: Mapping[str, Any] | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> "ALEReport":
    """Explain a model on one page, for a reader who has never heard of ALE.

    The page has a summary in words, a ranking, a card per feature with its curve,
    regions and outcomes, and the strongest interactions. Work that takes over five
    seconds shows a progress bar.

    Parameters
    ----------
    estimator : estimator, callable or dict
        As in :func:`accumulated_local_effects`, or a dict from names to such models, to
        compare them.
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to explain. The page holds none of them.
    y : array-like, default=None
        Their outcomes, to show beside the mean predictions.
    features : list, default=None
        The features to explain. None means all that the model uses.
    pairs : int, default=3
        The most interactions to show for each model.
    max_features : int, default=30
        The most cards. The ranking lists every feature.
    target : class label or int, default=None
        The class or output to explain. None shows them all.
    title : str, default="What drives the model"
        The heading of the page.
    sample_weight, categorical_features, one_hot, feature_names, response_method
        As in :func:`accumulated_local_effects`.
    max_regions, clusters, n_refits, train, fit_params, random_state, n_jobs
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

    check_scalar(pairs, "pairs", Integral, min_val=0)
    check_scalar(max_features, "max_features", Integral, min_val=1)
    options = Options(
        categorical_features=categorical_features,
        one_hot=one_hot,
        feature_names=feature_names,
        response_method=response_method,
        percentiles=(0, 1),
        grid_resolution="auto",
        grid="quantile",
        custom_values=None,
        center="mean",
        rule="steady",
        compare=None,
        max_regions=max_regions,
        confidence_level=confidence_level,
        n_refits=n_refits,
        fit_params=fit_params,
        random_state=random_state,
        method="auto",
        n_jobs=n_jobs,
        batch_size="auto",
        verbose=0,
    )
    studies = {
        name: Study(model, X, options, sample_weight, "auto", y, clusters, train)
        for name, model in _named(estimator).items()
    }
    _check_comparable(studies, target)
    decompositions, surfaces, fits = {}, {}, {}
    with tqdm(
        desc="ALE report",
        total=2 * len(studies),
        delay=_SECONDS_WITHOUT_PROGRESS,
        miniters=0,
        leave=False,
    ) as progress:
        for name, study in studies.items():
            study.workers.tick = partial(progress.update, 0)
            if y is not None and study.response.scale != "decision_function":
                study = study.with_options(compare="observed")
            entries = study.entries(features)
            if any(len(entry) == 2 for entry in entries):
                raise ValueError(
                    "The report chooses its pairs itself. List single features."
                )
            decompositions[name] = decompose(study, entries)
            progress.update()
            surfaces[name], fits[name] = _strongest_pairs(
                study, decompositions[name], pairs
            )
            progress.update()
        settings = {"title": title, "target": target, "max_features": max_features}
        facts = _facts(next(iter(studies.values())))
        page = render_page(decompositions, surfaces, fits, facts, settings, progress)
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


def _named(estimator: Any) -> dict[str, Any]:
    if not isinstance(estimator, Mapping):
        return {"model": estimator}
    if not estimator or isinstance(estimator.get("estimator"), list):
        raise ValueError(
            "ale_report takes one fitted model, or a dict from names to fitted models. "
            "For the result of cross_validate, use ALEDisplay.from_cv_results."
        )
    return {str(name): model for name, model in estimator.items()}


def _check_comparable(studies: Mapping[str, Study], target: Any) -> None:
    kinds = {}
    for name, study in studies.items():
        response = study.tried()
        choose_outputs(list(response.outputs), response.class_list, target)
        kinds[name] = response.scale.removesuffix("_proba"), len(response.outputs)
    if len(set(kinds.values())) > 1:
        raise ValueError(
            f"The models' scales or numbers of outputs differ: {kinds}. Choose a "
            "response_method that all have, or make a report for each."
        )


def _strongest_pairs(
    study: Study, curves: ALEDecomposition, n_pairs: int
) -> tuple[list[ALEResult], Fit]:
    """The surfaces, and how much of the model the curves explain with and without."""
    ranking, plain = curves.importances, curves.r2 - curves.regions["r2_gain"].sum()
    floor = _NOTICEABLE * ranking["total"].max()
    names = (
        ranking["heterogeneity"][ranking["heterogeneity"] > floor]
        .nlargest(_PAIRED + n_pairs)
        .index
    )
    candidates = list(combinations(map(study.index.position, names), 2))
    if not (candidates and n_pairs):
        return [], Fit(plain, curves.r2, plain)
    study = study.with_options(compare=None, confidence_level=None, n_refits=0)
    found, scanner = explain(study, [], candidates, n_pairs)
    found = [pair for pair in found if pair.importance.max() > floor]
    positions = {study.index.name(i): i for i in study.other_features()}
    positions |= {name: study.index.position(name) for name in curves.effects}
    effects = [
        replace(own, regions=None)
        for own in from_bunches(curves.effects.values(), positions)
    ]
    return list(map(to_bunch, found)), Fit(
        plain, curves.r2, measure_fit(scanner, effects + found)[1]
    )


def _facts(study: Study) -> dict[str, str]:
    """What the page says of the rows."""
    table, sample = study.table, study.sample
    rows = f"{len(sample):,} rows of {table.n_columns:,} columns"
    if sample.weights is not None:
        rows += ", weighted"
    if sample.rows is not None:
        rows += f"; {table.n_rows - len(sample):,} more have no weight"
    outcomes = "Those of the same rows, which flatter a model that was fitted on them."
    return {
        "Rows": f"{rows}.",
        "Outcomes": "Not given." if study.y is None else outcomes,
    }
