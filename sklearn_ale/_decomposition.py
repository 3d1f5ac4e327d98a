"""Many effects from one pass, as an additive account of the model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, gen_batches

from ._data.cycles import CYCLES
from ._data.dummies import DummySet
from ._data.frames import as_table
from ._data.sample import Sample
from ._data.table import Table
from ._explain.fit import contributions, measure_fit, warn_of_misfit
from ._explain.options import Options
from ._explain.steps import explain
from ._explain.study import Entries, Study
from ._plot.display import ALEDisplay, Keywords
from ._plot.rankings import html_summary, plot_ranking
from ._result.bunch import ALEResult, from_bunches, to_bunch
from ._result.effect import Effect, strongest_first
from ._result.frame import ranking_frame, region_frame, tidy_frame

_TRANSFORM_VALUES = 1_000_000


def ale_decomposition(
    estimator: Any,
    X: Any,
    features: Any = None,
    *,
    pairs: Any = None,
    sample_weight: Any = None,
    categorical_features: Any = None,
    one_hot: Any = "auto",
    feature_names: Any = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0, 1),
    grid_resolution: int | str = "auto",
    grid: str = "quantile",
    custom_values: Mapping[Any, Any] | None = None,
    center: str = "mean",
    rule: str = "steady",
    compare: Any = None,
    by: Any = None,
    max_regions: int = 4,
    confidence_level: float | None = None,
    clusters: Any = None,
    y: Any = None,
    n_refits: int = 0,
    train: Any = None,
    fit_params: Mapping[str, Any] | None = None,
    random_state: Any = None,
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
    options = Options(
        categorical_features=categorical_features,
        one_hot=one_hot,
        feature_names=feature_names,
        response_method=response_method,
        percentiles=percentiles,
        grid_resolution=grid_resolution,
        grid=grid,
        custom_values=custom_values,
        center=center,
        rule=rule,
        compare=compare,
        max_regions=max_regions,
        confidence_level=confidence_level,
        n_refits=n_refits,
        fit_params=fit_params,
        random_state=random_state,
        method=method,
        n_jobs=n_jobs,
        batch_size=batch_size,
        verbose=verbose,
    )
    study = Study(estimator, X, options, sample_weight, by, y, clusters, train)
    return decompose(study, study.entries(features), pairs)


def decompose(study: Study, entries: Entries, pairs: Any = None) -> ALEDecomposition:
    asked = _distinct(entries)
    added = _distinct(asked + study.pairs(pairs, asked))[len(asked) :]
    if isinstance(pairs, Integral):
        effects, scanner = explain(study, asked, added, int(pairs), as_model=True)
    else:
        effects, scanner = explain(study, asked + added, as_model=True)
    intercept, r2 = measure_fit(scanner, effects)
    if r2 < -0.01:  # more than effects that are merely flat can cost
        warn_of_misfit(scanner, effects, r2)
    return ALEDecomposition(
        {effect.key: to_bunch(effect) for effect in effects},
        float(intercept[0]) if len(intercept) == 1 else intercept,
        r2,
        study.index.names,
        study.sample.table.names,
        {
            own.name: {
                study.index.names[i]: level for i, level in zip(*own[1:], strict=True)
            }
            for own in study.sample.dummies.values()
        },
        study.skipped,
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
        effects: dict[Any, Bunch],
        intercept: Any,
        r2: float,
        feature_names: list[str],
        frame_columns: list[str] | None,
        one_hot: dict[str, dict[str, str]] | None = None,
        skipped: dict[str, str] | None = None,
    ) -> None:
        self.effects = effects
        self.intercept = intercept
        self.r2 = r2
        self.feature_names = feature_names
        self.frame_columns = frame_columns
        self.one_hot = one_hot or {}
        self.skipped = skipped or {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"one_hot": {}, "skipped": {}} | state)  # 0.1.0 had neither
        self.effects = {key: ALEResult(**own) for key, own in self.effects.items()}

    @property
    def importances(self) -> pd.DataFrame:
        """The features, ranked by the standard deviation of their effect over the rows.

        That is the column ``importance``, in the response's units. ``total`` includes
        all interactions, and ``heterogeneity`` is the part of it that the curve does
        not show. A band adds ``importance_lower`` and ``importance_upper``, with its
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
        return region_frame(self._ranked(1, by_total=True))

    def transform(self, X: Any) -> np.ndarray:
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

    def predict(self, X: Any) -> np.ndarray:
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
        return tidy_frame(from_bunches(self.effects.values()))

    def plot(
        self,
        features: Any = None,
        *,
        ax: Any = None,
        n_cols: int = 3,
        target: Any = None,
        name: str | None = None,
        pair_kind: str = "interaction",
        slice_values: Any = None,
        show_empty: bool = False,
        trim: bool = True,
        ratios: bool = False,
        reference: Any = None,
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
        curves, pairs = (
            [e.key for e in self._ranked(n, by_total=True)] for n in (1, 2)
        )
        keys = [features] if isinstance(features, str) else features
        results = list(map(self._result, curves + pairs if keys is None else keys))
        display = ALEDisplay(
            results,
            curves=[self.effects[key] for key in curves],
            is_overview=features is None,
        )
        return display.plot(
            ax=ax,
            n_cols=n_cols,
            target=target,
            name=name,
            pair_kind=pair_kind,
            slice_values=slice_values,
            show_empty=show_empty,
            trim=trim,
            ratios=ratios,
            reference=reference,
            max_features=max_features,
            shared_range=shared_range,
            line_kw=line_kw,
            band_kw=band_kw,
            bar_kw=bar_kw,
            heatmap_kw=heatmap_kw,
            contour_kw=contour_kw,
        )

    def plot_importances(self, *, max_features: int = 30, ax: Any = None) -> Any:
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
        return plot_ranking(
            self.importances.sort_values("total", ascending=False, kind="stable"),
            self._example,
            max_features,
            ax,
        )

    def plot_interactions(self, *, max_pairs: int = 30, ax: Any = None) -> Any:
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
    def _example(self) -> Effect:
        return from_bunches(list(self.effects.values())[:1])[0]

    def _ranked(self, n_features: int, by_total: bool = False) -> list[Effect]:
        own = (r for r in self.effects.values() if len(r.feature_names) == n_features)
        return strongest_first(from_bunches(own), by_total)

    def _result(self, key: Any) -> Bunch:
        is_one = (
            not isinstance(key, tuple | list | np.ndarray) or str(key) in self.effects
        )
        set_of = {column: name for name, own in self.one_hot.items() for column in own}
        wanted = [key] if is_one else key
        names = [
            self.feature_names[n] if isinstance(n, Integral) else str(n) for n in wanted
        ]
        names = [set_of.get(name, name) for name in names]
        for own in (tuple(names), tuple(names[::-1]), *names[: len(names) == 1]):
            if own in self.effects:
                return self.effects[own]
        raise ValueError(
            f"{key!r} was not computed. The effects start with "
            f"{list(self.effects)[:10]}."
        )

    def _contributions(
        self, table: Table
    ) -> Iterator[tuple[slice, Iterator[np.ndarray]]]:
        sample, positions = self._view(table)
        effects = from_bunches(self.effects.values(), positions)
        size = int(np.clip(_TRANSFORM_VALUES // len(self.effects), 2048, 32_768))
        for rows in gen_batches(table.n_rows, size):
            yield rows, contributions(effects, sample.take(rows))

    def _view(self, table: Table) -> tuple[Sample, dict[str, int]]:
        """New rows, read as the explained ones were, and each feature's position."""
        kinds = {
            name: is_categorical
            for own in self.effects.values()
            for name, is_categorical in zip(
                own.feature_names, own.is_categorical, strict=True
            )
        }
        for own in self.effects.values():
            rules = own.get("regions", {}).values()
            kinds = {
                c["feature"]: "in" in c["operator"] for rule in rules for c in rule
            } | kinds
        found = self._find(table, {i for name in kinds for i in self._columns_of(name)})
        positions, dummies, endings = {}, {}, [cycle.name for cycle in CYCLES]
        for name in kinds:
            columns = tuple(found[i] for i in self._columns_of(name))
            positions[name] = columns[0]
            if name in self.one_hot:
                dummies[columns[0]] = DummySet(
                    name, columns, (*self.one_hot[name].values(),)
                )
            elif name not in self._numbers:
                positions[name] += table.n_columns * (
                    1 + endings.index(name.rpartition(".")[2])
                )
        numeric = {positions[name] for name in kinds if not kinds[name]}
        return Sample(table, dummies=dummies, numbers_in_text=numeric), positions

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.feature_names)}

    def _columns_of(self, name: str) -> list[int]:
        """The columns of the explained `X` behind a feature, a dummy set or a cycle."""
        column = name if name in self._numbers else name.rpartition(".")[0]
        return [self._numbers[own] for own in self.one_hot.get(name, [column])]

    def _find(self, table: Table, needed: set[int]) -> dict[int, int]:
        """Where those columns are now: by name between frames, else by position."""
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


def _distinct(entries: Entries) -> Entries:
    """Drop repeats, which would count twice. A pair repeats its own reverse."""
    first: dict[frozenset[int], tuple[int, ...]] = {}
    for entry in entries:
        first.setdefault(frozenset(entry), entry)
    return list(first.values())
