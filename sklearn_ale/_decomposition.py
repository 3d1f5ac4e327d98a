"""Many effects from one pass, as an additive account of the model."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches

from ._data.frames import as_table
from ._data.sample import Sample
from ._data.table import Table
from ._explain.goodness import goodness_of_fit
from ._explain.options import Options
from ._explain.plan import make_plan
from ._explain.selection import select, with_pairs
from ._explain.study import make_study
from ._features.catalog import Catalog
from ._features.dummies import DummySet
from ._features.feature import Feature, NumberInText
from ._outline import explain
from ._plot.display import ALEDisplay, drawing_options
from ._plot.rankings import html_summary, plot_ranking
from ._result.bunch import ALEResult, is_pair, key_of, strongest_first, upgraded
from ._result.surrogate import Surrogate
from ._result.tidy import ranking_frame, region_frame, tidy_frame
from ._typing import CustomValues, Keywords, Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRANSFORM_VALUES = 1_000_000


def ale_decomposition(
    estimator: object,
    X: object,
    features: object = None,
    *,
    pairs: object = None,
    target: Hashable = None,
    sample_weight: ArrayLike | None = None,
    categorical_features: object = None,
    one_hot: object = "auto",
    feature_names: Iterable[object] | None = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0, 1),
    grid_resolution: int | str = "auto",
    grid: str = "quantile",
    custom_values: CustomValues = None,
    center: str = "mean",
    rule: str = "steady",
    compare: Iterable[str] | None = None,
    by: object = None,
    max_regions: int = 4,
    confidence_level: float | None = None,
    clusters: object = None,
    y: ArrayLike | None = None,
    n_refits: int = 0,
    train: tuple[object, ArrayLike] | None = None,
    fit_params: Keywords = None,
    random_state: Seed = None,
    method: str = "auto",
    n_jobs: int | None = None,
    batch_size: int | str = "auto",
    verbose: int = 0,
) -> ALEDecomposition:
    """Compute many accumulated local effects in one shared pass.

    Parameters
    ----------
    estimator, X
        As in :func:`accumulated_local_effects`.
    features : list, default=None
        One effect per entry: a column's name or position, or a pair of them. None
        means every feature that the model uses, with the cycles of a timestamp that it
        responds to, and without free text and identifiers.
    pairs : list of pairs, "all" or int, default=None
        Interactions to add: those listed, every pair of `features`, or that many of
        the strongest among them.
    target : class label or int, default=None
        The one class, or the name or number of the one output, to explain. None
        explains them all.
    sample_weight, categorical_features, feature_names, response_method, percentiles
        As in :func:`accumulated_local_effects`.
    one_hot, grid_resolution, grid, custom_values, center, rule, compare, by, y
        Likewise.
    max_regions, clusters, train, fit_params
        Likewise.
    confidence_level, n_refits, random_state, method, n_jobs, batch_size, verbose
        Likewise.

    Returns
    -------
    ALEDecomposition
        The effects, their rankings, and the additive model that they make.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ale import ale_decomposition
    >>> X = np.random.default_rng(0).uniform(-1, 1, size=(2000, 3))
    >>> def model(X):
    ...     return 2 * X[:, 0] + X[:, 1] * X[:, 2]
    >>> decomposition = ale_decomposition(model, X, pairs=1)
    >>> list(decomposition.effects)
    ['x0', 'x1', 'x2', ('x1', 'x2')]
    >>> round(decomposition.r2, 2)
    1.0
    """
    study = make_study(estimator, X, Options.among(locals()), target)
    selection = with_pairs(study, select(study, features), pairs)
    effects, scan = explain(make_plan(study, selection, as_model=True))
    intercept, r2 = goodness_of_fit(scan, effects)
    names = list(study.catalog.names)
    dummies = {
        f.name: {names[i]: level for i, level in zip(f.columns, f.levels, strict=True)}
        for f in study.catalog.special
        if isinstance(f, DummySet)
    }
    return ALEDecomposition(
        {key_of(effect): effect for effect in effects},
        float(intercept[0]) if len(intercept) == 1 else intercept,
        r2,
        names,
        study.sample.table.names,
        dummies,
        selection.skipped,
    )


class ALEDecomposition:
    """A model as an intercept plus its accumulated local effects.

    :func:`ale_decomposition` makes it. It holds neither the model nor the rows.

    Parameters
    ----------
    effects : dict
        From a feature's name, or a tuple of two names, to what
        :func:`accumulated_local_effects` returns for it.
    intercept : float or ndarray of shape (n_outputs,)
        The mean over the rows of the prediction less the effects.
    r2 : float
        The share of the variance of the model's predictions that `predict`
        reproduces. The rest is interactions and features that are not in `effects`.
    feature_names : list of str
        The names of all the columns of `X`.
    frame_columns : list of str or None
        The columns of `X` if it was a data frame, by which `transform` finds them.
    one_hot : dict, default=None
        For each set of dummy columns, a dict from column to level.
    skipped : dict, default=None
        From each column that ``features=None`` left out to the reason.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ale import ale_decomposition
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> decomposition = ale_decomposition(Ridge().fit(X, y), X)
    >>> decomposition.importances.index[:2].tolist()
    ['bmi', 's5']
    >>> decomposition.transform(X).shape
    (442, 10)
    """

    def __init__(
        self,
        effects: dict[Any, ALEResult],
        intercept: float | np.ndarray,
        r2: float,
        feature_names: list[str],
        frame_columns: list[str] | None,
        one_hot: dict[str, dict[str, str]] | None = None,
        skipped: dict[str, str] | None = None,
    ) -> None:
        self.effects = {key: upgraded(effect) for key, effect in effects.items()}
        self.intercept = intercept
        self.r2 = r2
        self.feature_names = feature_names
        self.frame_columns = frame_columns
        self.one_hot = one_hot or {}
        self.skipped = skipped or {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"one_hot": {}, "skipped": {}} | state)  # 0.1.0 had neither
        self.effects = {key: upgraded(effect) for key, effect in self.effects.items()}

    @property
    def importances(self) -> pd.DataFrame:
        """The features, ranked by their total importance.

        ``importance`` is the standard deviation of a feature's curve over the rows, in
        the response's units. ``total`` includes all its interactions, and
        ``heterogeneity`` is the part of that which the curve does not show.
        A band adds ``importance_lower`` and ``importance_upper``, with its
        kind in ``attrs["band"]``, and refits add ``p_value``. Several outputs give
        their root mean square.
        """
        return ranking_frame(self._ranked(1), 1)

    @property
    def interactions(self) -> pd.DataFrame:
        """The pairs, ranked by their surface's standard deviation over the rows.

        A band adds the columns that it adds to `importances`.
        """
        return ranking_frame(self._ranked(2), 2)

    @property
    def regions(self) -> pd.DataFrame:
        """What ``by="auto"`` has found, with one row per feature and rule.

        ``share`` is the region's share of the rows, ``importance`` that of the feature
        within it, and ``r2_gain`` what its own curve adds to `r2`.
        """
        return region_frame(self._ranked(1))

    def transform(self, X: object) -> np.ndarray:
        """Each row's contribution from each effect, in the order of `effects`.

        Effects are interpolated linearly, and a value beyond a grid gets the effect
        at its nearest end. A missing number gets its curve's `missing`. An unseen
        level, or a missing number with no effect of its own, gets the mean effect,
        which is zero by default. A feature with regions has its row's region's curve.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Rows with the columns that were explained.

        Returns
        -------
        ndarray of shape (n_samples, n_effects) or (n_samples, n_effects, n_outputs)
            The last axis is there only if the model has several outputs.
        """
        table = as_table(X)
        result = np.empty((np.size(self.intercept), len(self.effects), table.n_rows))
        for rows, parts in self._contributions(table):
            for effect, values in enumerate(parts):
                result[:, effect, rows] = values
        return result.T if np.ndim(self.intercept) else result[0].T

    def predict(self, X: object) -> np.ndarray:
        """The intercept plus all contributions, on the scale that was explained.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Rows with the columns that were explained.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The additive approximation of the model.
        """
        table = as_table(X)
        result = np.empty((np.size(self.intercept), table.n_rows))
        for rows, parts in self._contributions(table):
            result[:, rows] = sum(parts)
        return (result.T if np.ndim(self.intercept) else result[0]) + self.intercept

    def to_frame(self) -> pd.DataFrame:
        """All effects, with one row per grid value and output.

        Returns
        -------
        DataFrame
            Its columns are ``feature``, ``value``, ``output``, ``effect``, ``count``
            (the weight of the rows at that value) and ``scale``. Pairs add
            ``feature_2`` and ``value_2``; bands ``lower``, ``upper`` and their kind in
            ``band``; folds and comparisons a column each; and `by` adds ``group``,
            which is empty for the effect over all rows. The effect of a missing value
            has NaN as its ``value``. If values are of several types they become text,
            and ``number`` has those that are numbers.
        """
        return tidy_frame(self.effects.values())

    def plot(
        self,
        features: Iterable[object] | None = None,
        *,
        ax: object = None,
        n_cols: int = 3,
        target: Hashable = None,
        name: str | None = None,
        pair_kind: str = "interaction",
        slice_values: object = None,
        show_empty: bool = False,
        trim: bool = True,
        ratios: bool = False,
        reference: object = None,
        max_features: int | str | None = "auto",
        shared_range: bool | str = "auto",
        line_kw: Keywords = None,
        band_kw: Keywords = None,
        bar_kw: Keywords = None,
        heatmap_kw: Keywords = None,
        contour_kw: Keywords = None,
    ) -> ALEDisplay:
        """Draw the effects, without predicting again.

        Parameters
        ----------
        features : list, default=None
            Keys of `effects`. None draws the strongest curves by `total`, then all
            pairs.
        ax, n_cols, target, name, pair_kind, slice_values, show_empty, trim
            As in :meth:`ALEDisplay.plot`.
        ratios, reference, max_features, shared_range
            Likewise.
        line_kw, band_kw, bar_kw, heatmap_kw, contour_kw
            Likewise.

        Returns
        -------
        ALEDisplay
            The display, already drawn.
        """
        options, curves = drawing_options(locals()), self._ranked(1)
        if features is None:
            results = curves + self._ranked(2)
        else:
            results = list(
                map(self._result, [features] if isinstance(features, str) else features)
            )
        return ALEDisplay(results, curves=curves, is_overview=features is None).plot(
            **options
        )

    def plot_importances(
        self, *, max_features: int = 30, ax: Axes | None = None
    ) -> Axes:
        """Draw `importances` as bars, with `total` behind them.

        Parameters
        ----------
        max_features : int, default=30
            How many of the strongest features to draw.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        return plot_ranking(self.importances, self._example, max_features, ax)

    def plot_interactions(self, *, max_pairs: int = 30, ax: Axes | None = None) -> Axes:
        """Draw `interactions` as bars.

        Parameters
        ----------
        max_pairs : int, default=30
            How many of the strongest pairs to draw.
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        return plot_ranking(self.interactions, self._example, max_pairs, ax)

    def __repr__(self) -> str:
        n_pairs = sum(isinstance(key, tuple) for key in self.effects)
        n_curves = len(self.effects) - n_pairs
        return f"ALEDecomposition(curves={n_curves}, pairs={n_pairs}, r2={self.r2:.3f})"

    def _repr_html_(self) -> str:
        return html_summary(
            self.importances, self.interactions, self.regions, self._example, self.r2
        )

    @property
    def _example(self) -> ALEResult:
        return next(iter(self.effects.values()))

    def _ranked(self, n_features: int) -> list[ALEResult]:
        return strongest_first(
            e for e in self.effects.values() if 1 + is_pair(e) == n_features
        )

    def _catalog(self) -> Catalog:
        """The features, in the columns that they had when they were explained."""
        position = {name: i for i, name in enumerate(self.feature_names)}
        dummies = [
            DummySet(
                name, tuple(map(position.__getitem__, levels)), (*levels.values(),)
            )
            for name, levels in self.one_hot.items()
        ]
        return Catalog(self.feature_names).with_features(dummies)

    def _result(self, key: object) -> ALEResult:
        try:
            names = tuple(feature.name for feature in self._catalog().entry(key))
        except ValueError:  # it is no feature at all, which the error below covers
            names = ()
        for known in (names, names[::-1], *names[: len(names) == 1]):
            if known in self.effects:
                return self.effects[known]
        raise ValueError(
            f"{key!r} was not computed. The effects start with "
            f"{list(self.effects)[:10]}."
        )

    def _contributions(
        self, table: Table
    ) -> Iterator[tuple[slice, Iterator[np.ndarray]]]:
        surrogate = Surrogate(self.effects.values(), self._finder(table))
        size = int(np.clip(_TRANSFORM_VALUES // len(self.effects), 2048, 32_768))
        for rows in gen_batches(table.n_rows, size):
            yield rows, surrogate.contributions(Sample(table).take(rows))

    def _finder(self, table: Table) -> Callable[[str], Feature]:
        """From a name to its feature in new rows, read as the explained ones were."""
        has_levels: dict[str, bool] = {}
        for effect in self.effects.values():
            rules = effect.get("regions", {}).values()
            has_levels = {
                c["feature"]: "in" in c["operator"] for rule in rules for c in rule
            } | has_levels
            has_levels |= zip(effect.feature_names, effect.is_categorical, strict=True)
        features = list(map(self._catalog().find, has_levels))
        now = self._positions_in(table, {i for f in features for i in f.columns})
        found = {}
        for feature in features:
            if type(feature) is Feature and not has_levels[feature.name]:
                feature = NumberInText(feature.name, feature.columns)
            found[feature.name] = replace(
                feature, columns=tuple(now[i] for i in feature.columns)
            )
        return found.__getitem__

    def _positions_in(self, table: Table, needed: set[int]) -> dict[int, int]:
        """Where columns are now: by name between frames, and otherwise by position."""
        if table.names is None or self.frame_columns is None:
            if table.n_columns != len(self.feature_names):
                raise ValueError(
                    f"X has {table.n_columns} features, but the effects were computed "
                    f"on {len(self.feature_names)}. Pass the same columns."
                )
            return {i: i for i in needed}
        found = {column: i for i, column in enumerate(table.names)}
        if absent := sorted({self.frame_columns[i] for i in needed} - found.keys()):
            raise ValueError(
                f"X lacks the columns {absent}. Pass those that were explained."
            )
        return {i: found[self.frame_columns[i]] for i in needed}
