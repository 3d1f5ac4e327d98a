"""Many effects from one pass, as an additive account of the model."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, gen_batches

from ._engine.explain import explain
from ._engine.runner import Runner
from ._engine.study import Inputs
from ._engine.surrogate import Surrogate
from ._frame import tidy_frame
from ._inputs.features import Term
from ._inputs.frames import as_table
from ._inputs.options import Options
from ._inputs.table import Table
from ._plot.display import ALEDisplay
from ._plot.rankings import html_summary, plot_ranking
from ._ranking import overall, strongest_first

_TRANSFORM_VALUES = 1_000_000


def ale_decomposition(
    estimator: Any, X: Any, features: Any = None, *, pairs: Any = None, **options: Any
) -> ALEDecomposition:
    """Compute many accumulated local effects in one shared pass.

    Parameters
    ----------
    estimator : estimator or callable
        A fitted regressor, classifier or pipeline, or a function ``f(X)``.
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to explain, as the estimator takes them.
    features : list, default=None
        One effect per entry: a column's name or position, or a pair of them. None
        means every column that the model uses.
    pairs : list of pairs, "all" or int, default=None
        Interactions to add: those listed, every pair of `features`, or that many of
        the strongest among them.
    **options
        Any keyword argument of :func:`accumulated_local_effects`.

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
    inputs = Inputs(estimator, X, Options.from_keywords(options))
    asked = _distinct(inputs.terms(features))
    study = inputs.study(_distinct(asked + inputs.pair_terms(pairs, asked)))
    runner = Runner(study, will_revisit=True)

    def strongest_pairs(results: list[Bunch]) -> list[int]:
        ranked = strongest_first(results[len(asked) :])[:pairs]
        return [*range(len(asked)), *(len(asked) + i for i in ranked)]

    results = explain(runner, strongest_pairs if isinstance(pairs, Integral) else None)
    names = inputs.index.names
    intercept, r2 = Surrogate(
        results, {name: i for i, name in enumerate(names)}
    ).fit_to(runner)
    effects = {_key(result): result for result in results}
    offset = float(intercept[0]) if len(intercept) == 1 else intercept
    return ALEDecomposition(effects, offset, r2, names, inputs.sample.table.names)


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
    ) -> None:
        self.effects = effects
        self.intercept = intercept
        self.r2 = r2
        self.feature_names = feature_names
        self.frame_columns = frame_columns

    @property
    def importances(self) -> pd.DataFrame:
        """The features, ranked by the standard deviation of their effect over the rows.

        That is the column ``importance``, in the response's units. ``heterogeneity``
        says on the same scale how much rows disagree with the curve, and is zero for
        an additive model. Several outputs give their root mean square.
        """
        curves = self._ranked(1)
        return pd.DataFrame(
            {
                name: [overall(c[name]) for c in curves]
                for name in ("importance", "heterogeneity")
            },
            index=pd.Index([_key(curve) for curve in curves], name="feature"),
        )

    @property
    def interactions(self) -> pd.DataFrame:
        """The pairs, ranked by their surface's standard deviation over the rows."""
        pairs = self._ranked(2)
        index = pd.MultiIndex.from_tuples(
            map(_key, pairs), names=["feature", "feature_2"]
        )
        return pd.DataFrame(
            {"importance": [overall(p.importance) for p in pairs]}, index=index
        )

    def transform(self, X: Any) -> np.ndarray:
        """Each row's contribution from each effect, in the order of `effects`.

        Effects are interpolated linearly, and a value beyond a grid gets the effect
        at its nearest end. A missing number gets its curve's `missing`. An unseen
        level, or a missing number with no effect of its own, gets the mean effect,
        which is zero by default.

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
        for rows, contributions in self._contributions(table):
            for effect, values in enumerate(contributions):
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
        for rows, contributions in self._contributions(table):
            result[:, rows] = sum(contributions)
        return (result.T if np.ndim(self.intercept) else result[0]) + self.intercept

    def to_frame(self) -> pd.DataFrame:
        """All effects, with one row per grid value and output.

        Returns
        -------
        DataFrame
            Its columns are ``feature``, ``value``, ``output`` and ``effect``. Pairs
            add ``feature_2`` and ``value_2``, bands ``lower`` and ``upper``, and `by`
            adds ``group``, which is empty for the effect over all rows. The effect of
            a missing value has NaN as its ``value``.
        """
        return tidy_frame(self.effects.values())

    def plot(self, features: Any = None, **plot_options: Any) -> ALEDisplay:
        """Draw the effects, without predicting again.

        Parameters
        ----------
        features : list, default=None
            Keys of `effects`. None draws all curves, then all pairs, strongest first.
        **plot_options
            Any keyword argument of :meth:`ALEDisplay.plot`.

        Returns
        -------
        ALEDisplay
            The display, already drawn.
        """
        keys = [features] if isinstance(features, str) else features
        results = (
            self._ranked(1) + self._ranked(2)
            if keys is None
            else list(map(self._effect, keys))
        )
        return ALEDisplay(results, curves=self._ranked(1)).plot(**plot_options)

    def plot_importances(self, *, max_features: int = 30, ax: Any = None) -> Any:
        """Draw `importances` as bars.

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
        return plot_ranking(self.importances, self._any_effect, max_features, ax)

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
        return plot_ranking(self.interactions, self._any_effect, max_pairs, ax)

    def __repr__(self) -> str:
        n_pairs = len(self._ranked(2))
        n_curves = len(self.effects) - n_pairs
        return f"ALEDecomposition(curves={n_curves}, pairs={n_pairs}, r2={self.r2:.3f})"

    def _repr_html_(self) -> str:
        return html_summary(
            self.importances, self.interactions, self._any_effect, self.r2
        )

    @property
    def _any_effect(self) -> Bunch:
        return next(iter(self.effects.values()))

    def _ranked(self, n_features: int) -> list[Bunch]:
        results = [
            r for r in self.effects.values() if len(r.feature_names) == n_features
        ]
        return [results[i] for i in strongest_first(results)]

    def _effect(self, key: Any) -> Bunch:
        wanted = [key] if np.ndim(key) == 0 else list(key)
        names = [
            self.feature_names[n] if isinstance(n, Integral) else n for n in wanted
        ]
        for result in self.effects.values():
            if set(result.feature_names) == set(names):
                return result
        raise ValueError(
            f"{key!r} was not computed. The effects start with "
            f"{list(self.effects)[:10]}."
        )

    def _contributions(
        self, table: Table
    ) -> Iterator[tuple[slice, Iterator[np.ndarray]]]:
        surrogate = Surrogate(list(self.effects.values()), self._positions(table))
        size = int(np.clip(_TRANSFORM_VALUES // len(self.effects), 2048, 32_768))
        for rows in gen_batches(table.n_rows, size):
            yield rows, surrogate.contributions(table.take(rows))

    def _positions(self, table: Table) -> dict[str, int]:
        """Where each explained feature is: by name between frames, else by position."""
        if table.names is None or self.frame_columns is None:
            if table.n_columns != len(self.feature_names):
                raise ValueError(
                    f"X has {table.n_columns} features, but the effects were computed "
                    f"on {len(self.feature_names)}. Pass the same columns."
                )
            return {name: i for i, name in enumerate(self.feature_names)}
        found = {column: i for i, column in enumerate(table.names)}
        column_of = dict(zip(self.feature_names, self.frame_columns, strict=True))
        needed = {
            name for result in self.effects.values() for name in result.feature_names
        }
        if absent := sorted(column_of[n] for n in needed if column_of[n] not in found):
            raise ValueError(
                f"X lacks the columns {absent}. Pass those that were explained."
            )
        return {name: found[column_of[name]] for name in needed}


def _key(result: Bunch) -> Any:
    names = result.feature_names
    return names[0] if len(names) == 1 else tuple(names)


def _distinct(terms: list[Term]) -> list[Term]:
    """Drop repeats, which would count twice. A pair repeats its own reverse."""
    first: dict[frozenset[int], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return list(first.values())
