"""The public display."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import Bunch, check_scalar

from .._engine.compare import add_comparisons, check_compare
from .._engine.explain import explain
from .._engine.folds import check_cv_results, explain_folds, held_out_sample
from .._engine.runner import Runner
from .._engine.study import Inputs, Study
from .._inputs.options import Options, check_choice
from .._ranking import strongest_first
from .panels import check_n_axes, check_n_panels
from .planning import PAIR_KINDS, PanelMaker, choose_outputs

Keywords = Mapping[str, Any] | None


class ALEDisplay:
    """Accumulated local effects, drawn.

    Create it with :meth:`from_estimator` or :meth:`from_cv_results`, or from results
    that you have. A numeric feature is drawn as a curve above a histogram of its rows,
    a categorical one as a dot per level beside its share, and a pair as a heat map.

    Parameters
    ----------
    ale_results : list of Bunch
        One result of :func:`accumulated_local_effects` per effect.
    target : class label or int, default=None
        The class, or the number of the output, to draw. None draws them all: together
        for a feature, and in a panel each for a pair.
    name : str, default=None
        The model's name in the legend.
    curves : list of Bunch, default=()
        Further one-feature results. They are not drawn, but can be added to pairs.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure drawn on.
    axes_ : ndarray of matplotlib Axes
        The panels in reading order, padded with None. Pass it as `ax` to draw
        another model on top.
    bounding_ax_ : matplotlib Axes or None
        `ax`, if it was one axes.
    lines_, bands_, missing_, comparisons_ : ndarray of artists
        Curves or dots, their bands or error bars, the markers for missing values, and
        the overlays of `compare`. Shaped like `axes_`, with one more axis if a panel
        has several. None where there is none.
    bars_, heatmaps_, contours_, colorbars_ : ndarray of artists
        Where the rows lie, and the parts of a pair's map. Shaped like `axes_`.
    legend_ : matplotlib Legend or None
        The legend that the panels share.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ale import ALEDisplay, accumulated_local_effects
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = accumulated_local_effects(Ridge().fit(X, y), X, "bmi")
    >>> ALEDisplay([result]).plot().axes_[0, 0].get_xlabel()
    'bmi'
    """

    def __init__(
        self,
        ale_results: Sequence[Bunch],
        *,
        target: Any = None,
        name: str | None = None,
        curves: Sequence[Bunch] = (),
    ) -> None:
        self.ale_results = ale_results
        self.target = target
        self.name = name
        self.curves = curves

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        features: Any = None,
        *,
        target: Any = None,
        name: str | None = None,
        compare: Any = None,
        ax: Any = None,
        n_cols: int = 3,
        **options: Any,
    ) -> Self:
        """Compute effects in one pass, and draw them.

        Parameters
        ----------
        estimator : estimator or callable
            A fitted regressor, classifier or pipeline, or a function ``f(X)``.
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows to explain, as the estimator takes them.
        features : list, default=None
            One effect per entry: a column's name or position, or a pair of them.
            None draws every column that the model uses, in order of importance.
        target : class label or int, default=None
            The class, or the number of the output, to draw. None draws them all.
        name : str, default=None
            The model's name in the legend.
        compare : list of {"pd", "marginal"}, default=None
            Overlay each curve with partial dependence, or with the M plot (the mean
            prediction given the feature), on its grid, scale and centring. Above
            1,000 rows, partial dependence uses a fixed random sample of 1,000.
        ax, n_cols
            As in :meth:`plot`.
        **options
            Any keyword argument of :func:`accumulated_local_effects` or :meth:`plot`.

        Returns
        -------
        ALEDisplay
            The display, already drawn.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.linear_model import LogisticRegression
        >>> from sklearn_ale import ALEDisplay
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = LogisticRegression(max_iter=500).fit(X, y)
        >>> ALEDisplay.from_estimator(model, X, [2, 3]).lines_.shape
        (1, 2, 3)
        """
        kinds = check_compare(compare)

        def compute(study: Study) -> list[Bunch]:
            runner = Runner(study, will_revisit="marginal" in kinds)
            results = explain(runner)
            add_comparisons(runner, results, kinds)
            return results

        drawing = cls._pop_drawing_options(options) | {"ax": ax, "n_cols": n_cols}
        inputs = Inputs(estimator, X, Options.from_keywords(options))
        return cls._compute_and_plot(inputs, features, compute, target, name, drawing)

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Mapping[str, Any],
        X: Any,
        features: Any = None,
        *,
        target: Any = None,
        name: str | None = None,
        ax: Any = None,
        n_cols: int = 3,
        **options: Any,
    ) -> Self:
        """Draw each fold's model on its held-out rows, on one grid.

        The thick curve pools the local effects of all folds, and the band is one
        standard deviation of the folds' own curves, which are kept as `replicates`.

        Parameters
        ----------
        cv_results : dict
            From :func:`~sklearn.model_selection.cross_validate`, called with
            ``return_estimator=True`` and ``return_indices=True``.
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows that were cross-validated.
        features, target, name, ax, n_cols
            As in :meth:`from_estimator`.
        **options
            As there, except for `by`, `confidence_level` and `n_refits`.

        Returns
        -------
        ALEDisplay
            The display, already drawn.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn.model_selection import cross_validate
        >>> from sklearn_ale import ALEDisplay
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> folds = cross_validate(
        ...     Ridge(), X, y, return_estimator=True, return_indices=True
        ... )
        >>> display = ALEDisplay.from_cv_results(folds, X, ["bmi"])
        >>> len(display.ale_results[0].replicates)
        5
        """
        drawing = cls._pop_drawing_options(options) | {"ax": ax, "n_cols": n_cols}
        checked = Options.from_keywords(options)
        check_cv_results(cv_results, checked)
        inputs = Inputs(cv_results["estimator"][0], X, checked)
        inputs.sample = held_out_sample(inputs.sample, cv_results["indices"])
        return cls._compute_and_plot(
            inputs,
            features,
            lambda study: explain_folds(study, cv_results),
            target,
            name,
            drawing,
        )

    def plot(
        self,
        *,
        ax: Any = None,
        n_cols: int = 3,
        target: Any = None,
        name: str | None = None,
        pair_kind: str = "interaction",
        slice_values: Any = None,
        show_empty: bool = False,
        trim: bool = True,
        line_kw: Keywords = None,
        band_kw: Keywords = None,
        bar_kw: Keywords = None,
        heatmap_kw: Keywords = None,
        contour_kw: Keywords = None,
    ) -> Self:
        """Draw the stored results, without predicting again.

        Parameters
        ----------
        ax : matplotlib Axes or array-like of Axes, default=None
            One axes is a bounding box for the grid of panels. An array has one axes
            per panel. None makes a new figure. Axes that already show curves get the
            new ones in other colours, with limits that fit both.
        n_cols : int, default=3
            The most panels in a row of the grid.
        target, name : default=None
            Used in place of the display's own.
        pair_kind : {"interaction", "total", "slices"}, default="interaction"
            A pair's pure interaction; that plus both features' curves; or the first
            feature's curve plus the interaction, at a few values of the second.
        slice_values : list or dict, default=None
            The values at which to slice, or a dict from feature name to them. By
            default about the 10th, 50th and 90th percentile, or the commonest levels.
        show_empty : bool, default=False
            Whether to show a pair where it has no rows, and is only filled in.
        trim : bool, default=True
            Whether to cut a long, thin tail from the view. An arrow marks the cut.
        line_kw, band_kw, bar_kw : dict, default=None
            Matplotlib properties for the curves and dots, their bands, and the bars
            that show where the rows lie.
        heatmap_kw, contour_kw : dict, default=None
            Keyword arguments for a pair's ``pcolormesh`` and ``contour``.

        Returns
        -------
        ALEDisplay
            This display.
        """
        from .canvas import Style
        from .drawing import draw_panels
        from .layout import panel_axes

        _check_drawing(n_cols, pair_kind)
        results = (
            [self.ale_results]
            if isinstance(self.ale_results, Bunch)
            else self.ale_results
        )
        target, name = (
            self.target if target is None else target,
            self.name if name is None else name,
        )
        maker = PanelMaker(
            target, name, pair_kind, slice_values, show_empty, [*results, *self.curves]
        )
        panels = [panel for result in results for panel in maker.panels(result)]
        check_n_panels(len(panels))
        self.axes_ = panel_axes(panels, ax, n_cols)
        axes = [own for own in self.axes_.flat if own is not None]
        style = Style(
            trim, show_empty, line_kw, band_kw, bar_kw, heatmap_kw, contour_kw
        )
        drawn, self.legend_ = draw_panels(axes, panels, style)
        self.figure_ = axes[0].figure
        self.bounding_ax_ = None if np.iterable(ax) else ax
        self.lines_ = self._by_panel([own.lines for own in drawn])
        self.bands_ = self._by_panel([own.bands for own in drawn])
        self.missing_ = self._by_panel([own.missing for own in drawn])
        self.comparisons_ = self._by_panel([own.comparisons for own in drawn])
        self.bars_ = self._by_panel([[own.bars] for own in drawn])
        self.heatmaps_ = self._by_panel([[own.heatmap] for own in drawn])
        self.contours_ = self._by_panel([[own.contours] for own in drawn])
        self.colorbars_ = self._by_panel([[own.colorbar] for own in drawn])
        return self

    def _by_panel(self, artists: list[list[Any]]) -> np.ndarray:
        depth = max(1, *map(len, artists))
        table = np.full((self.axes_.size, depth), None, dtype=object)
        used = [i for i, ax in enumerate(self.axes_.flat) if ax is not None]
        for panel, own in zip(used, artists, strict=True):
            for i, artist in enumerate(own):
                table[panel, i] = artist
        return table.reshape(self.axes_.shape + (depth,) * (depth > 1))

    @classmethod
    def _pop_drawing_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {
            k: options.pop(k) for k in signature(cls.plot).parameters if k in options
        }

    @classmethod
    def _compute_and_plot(
        cls,
        inputs: Inputs,
        features: Any,
        compute: Callable[[Study], list[Bunch]],
        target: Any,
        name: str | None,
        drawing: dict[str, Any],
    ) -> Self:
        pair_kind = drawing.get("pair_kind", "interaction")
        _check_drawing(drawing["n_cols"], pair_kind)
        terms = inputs.terms(features)
        check_n_panels(len(terms))
        if target is not None:
            choose_outputs(inputs.output_names(), inputs.response.class_list, target)
        if all(len(term) == 1 for term in terms):  # a pair can take several panels
            check_n_axes(drawing["ax"], len(terms))
        parts = (
            [(i,) for term in terms for i in term] if pair_kind != "interaction" else []
        )
        extra = [term for term in dict.fromkeys(parts) if term not in terms]
        results = compute(inputs.study(terms + extra))
        shown, curves = results[: len(terms)], results[len(terms) :]
        if features is None:
            shown = [shown[i] for i in strongest_first(shown)]
        return cls(shown, target=target, name=name, curves=curves).plot(**drawing)


def _check_drawing(n_cols: int, pair_kind: str) -> None:
    check_scalar(n_cols, "n_cols", Integral, min_val=1)
    check_choice(pair_kind, "pair_kind", PAIR_KINDS)
