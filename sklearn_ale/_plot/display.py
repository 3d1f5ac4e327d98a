"""The public display."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, check_scalar

from .._explain.options import Options, check_choice
from .._explain.steps import explain
from .._explain.study import Study
from .._result.bunch import from_bunches, to_bunch
from .._result.effect import Effect, strongest_first
from .._result.frame import tidy_frame
from .panels import MAX_LEVELS_SHOWN, check_n_panels, given_axes, too_few_or_many
from .planning import PAIR_KINDS, PanelMaker
from .series import choose_outputs

_OVERVIEW_FEATURES, _OVERVIEW_LEVELS = 12, 16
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
        for a feature's classes, and otherwise in a panel each.
    name : str, default=None
        The model's name in the legend.
    curves : list of Bunch, default=()
        Further one-feature results. They are not drawn, but can be added to pairs.
    is_overview : bool, default=False
        Whether the results are all features, strongest first, of which :meth:`plot`
        draws the first few.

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
    skipped_ : dict
        From each column that ``features=None`` left out to the reason.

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

    skipped_: Mapping[str, str] = MappingProxyType({})

    def __init__(
        self,
        ale_results: Sequence[Bunch],
        *,
        target: Any = None,
        name: str | None = None,
        curves: Sequence[Bunch] = (),
        is_overview: bool = False,
    ) -> None:
        self.ale_results = ale_results
        self.target = target
        self.name = name
        self.curves = curves
        self.is_overview = is_overview

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        features: Any = None,
        *,
        target: Any = None,
        name: str | None = None,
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
        ax: Any = None,
        n_cols: int = 3,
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
    ) -> Self:
        """Compute effects in one pass, and draw them.

        Parameters
        ----------
        estimator, X
            As in :func:`accumulated_local_effects`.
        features : list, default=None
            One effect per entry: a column's name or position, or a pair of them.
            None draws the strongest features by total importance, or those that `ax`
            already shows.
        target, name
            As in :class:`ALEDisplay`.
        sample_weight, categorical_features, feature_names, response_method, percentiles
            As in :func:`accumulated_local_effects`.
        one_hot, grid_resolution, grid, custom_values, center, rule, compare, by, y
            Likewise.
        max_regions, clusters, train, fit_params
            Likewise.
        confidence_level, n_refits, random_state, method, n_jobs, batch_size, verbose
            Likewise.
        ax, n_cols, pair_kind, slice_values, show_empty, trim
            As in :meth:`plot`.
        ratios, reference, max_features, shared_range
            Likewise.
        line_kw, band_kw, bar_kw, heatmap_kw, contour_kw
            Likewise.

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
        _check_drawing(n_cols, pair_kind, max_features, shared_range)
        study = Study(estimator, X, options, sample_weight, by, y, clusters, train)
        shown, curves = _compute(study, features, target, ax, pair_kind)
        display = cls(
            shown, target=target, name=name, curves=curves, is_overview=features is None
        )
        display.skipped_ = study.skipped
        return display.plot(
            ax=ax,
            n_cols=n_cols,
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

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Mapping[str, Any],
        X: Any,
        features: Any = None,
        *,
        target: Any = None,
        name: str | None = None,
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
        y: Any = None,
        random_state: Any = None,
        method: str = "auto",
        n_jobs: int | None = None,
        batch_size: int | str = "auto",
        verbose: int = 0,
        ax: Any = None,
        n_cols: int = 3,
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
    ) -> Self:
        """Draw each fold's model on its held-out rows, on one grid.

        The thick curve pools the local effects of all folds, and the band is one
        standard deviation of the folds' own curves, which are kept as `replicates`.
        For the numbers alone, pass `cv_results` to :func:`accumulated_local_effects`.

        Parameters
        ----------
        cv_results : dict
            From :func:`~sklearn.model_selection.cross_validate`, called with
            ``return_estimator=True`` and ``return_indices=True``.
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows that were cross-validated.
        features, target, name, sample_weight, categorical_features, feature_names
            As in :meth:`from_estimator`.
        response_method, percentiles, grid_resolution, grid, custom_values, center, rule
            Likewise.
        compare, y, random_state, method, n_jobs, batch_size, verbose, ax, n_cols
            Likewise.
        one_hot, pair_kind, slice_values, show_empty, trim
            Likewise.
        ratios, reference, max_features, shared_range
            Likewise.
        line_kw, band_kw, bar_kw, heatmap_kw, contour_kw
            Likewise.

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
        return cls.from_estimator(
            cv_results,
            X,
            features,
            target=target,
            name=name,
            sample_weight=sample_weight,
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
            y=y,
            random_state=random_state,
            method=method,
            n_jobs=n_jobs,
            batch_size=batch_size,
            verbose=verbose,
            ax=ax,
            n_cols=n_cols,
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
        ratios: bool = False,
        reference: Any = None,
        max_features: int | str | None = "auto",
        shared_range: bool | str = "auto",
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
            new ones in other colours, matched by name, with limits that fit both.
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
        ratios : bool, default=False
            Whether to draw effects on the "log" or "log_odds" scale as factors.
        reference : dict or scalar, default=None
            From a feature's name to the value or level at which its curves are zero, or
            one such value for all. By default zero is the mean effect.
        max_features : int, "auto" or None, default="auto"
            The most curves to draw. "auto" is 12 for an overview of all features, or as
            many as `ax` has axes, and no limit for features that were named.
        shared_range : bool or "auto", default="auto"
            Whether panels share the range of the effect. "auto" gives each its own if
            one would flatten most others.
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
        from .canvas import Drawn, Style
        from .drawing import draw_panels
        from .layout import matched, panel_axes

        _check_drawing(n_cols, pair_kind, max_features, shared_range)
        every = self._effects()
        effects, note = self._chosen(every, ax, max_features)
        _check_reference(reference, every)
        maker = PanelMaker(
            self.target if target is None else target,
            self.name if name is None else name,
            pair_kind,
            slice_values,
            show_empty,
            every + from_bunches(self.curves),
            ratios,
            reference,
            _OVERVIEW_LEVELS
            if self.is_overview and len(effects) > 3
            else MAX_LEVELS_SHOWN,
        )
        panels = [panel for effect in effects for panel in maker.panels(effect)]
        check_n_panels(len(panels))
        self.axes_ = panel_axes(panels, ax, n_cols)
        axes = matched(given_axes(self.axes_) or [], panels)
        style = Style(
            trim,
            show_empty,
            line_kw,
            band_kw,
            bar_kw,
            heatmap_kw,
            contour_kw,
            shared_range,
        )
        by_panel, self.legend_ = draw_panels(axes, panels, style, note)
        by_axes = dict(zip(axes, by_panel, strict=True))
        drawn = [by_axes.get(own, Drawn()) for own in self.axes_.flat]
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

    def to_frame(self) -> pd.DataFrame:
        """All results as one tidy table, as in :meth:`ALEDecomposition.to_frame`.

        Returns
        -------
        DataFrame
            One row per effect, grid value, output and group.
        """
        return tidy_frame(self._effects())

    def __repr__(self) -> str:
        keys = [effect.key for effect in self._effects()]
        shown = [*map(repr, keys[:4]), *["..."] * (len(keys) > 4)]
        return f"ALEDisplay({', '.join(shown)})"

    def _effects(self) -> list[Effect]:
        results = self.ale_results
        return from_bunches([results] if isinstance(results, Bunch) else results)

    def _chosen(
        self, effects: list[Effect], ax: Any, most: Any
    ) -> tuple[list[Effect], str]:
        """The effects to draw, and a note on those that are left out."""
        from .layout import shown_names

        curves = [effect for effect in effects if len(effect.axes) == 1]
        there = set(shown_names(ax)) if self.is_overview else set()
        if known := [curve for curve in curves if (curve.key,) in there]:
            return known, ""
        if most == "auto":
            most = (
                _OVERVIEW_FEATURES if self.is_overview and not np.iterable(ax) else None
            )
            if self.is_overview and len(given_axes(ax) or curves) < len(curves):
                most = len(given_axes(ax) or ())
        hidden = curves[most:] if most else []
        note = f"Not shown: {len(hidden)} weaker feature{'s' * (len(hidden) > 1)}."
        return [own for own in effects if own not in hidden], note if hidden else ""

    def _by_panel(self, artists: list[list[Any]]) -> np.ndarray:
        depth = max(1, *map(len, artists))
        table = np.full((self.axes_.size, depth), None, dtype=object)
        for panel, own in enumerate(artists):
            for i, artist in enumerate(own):
                table[panel, i] = artist
        return table.reshape(self.axes_.shape + (depth,) * (depth > 1))


def _compute(
    study: Study, features: Any, target: Any, ax: Any, pair_kind: str
) -> tuple[list[Bunch], list[Bunch]]:
    """The results to draw, and the further curves that pairs need added."""
    entries, extra, axes = study.entries(features), [], given_axes(ax)
    if features is not None:
        check_n_panels(len(entries))
        if axes is not None and len(axes) < len(entries):
            raise too_few_or_many(len(axes), len(entries))
    response, n_groups = study.tried(), len(study.sample.group_labels) or 1
    n_outputs = len(choose_outputs(list(response.outputs), response.class_list, target))
    if features is not None:
        of_curve = 1 if response.class_list else n_outputs
        check_n_panels(
            sum(n_outputs * n_groups if own[1:] else of_curve for own in entries)
        )
    if pair_kind != "interaction":
        extra = sorted({(i,) for entry in entries for i in entry} - set(entries))
    effects, _ = explain(study, entries + extra)
    shown, curves = effects[: len(entries)], effects[len(entries) :]
    shown = strongest_first(shown, by_total=True) if features is None else shown
    return list(map(to_bunch, shown)), list(map(to_bunch, curves))


def _check_drawing(
    n_cols: int, pair_kind: str, max_features: Any, shared_range: Any
) -> None:
    check_scalar(n_cols, "n_cols", Integral, min_val=1)
    check_choice(pair_kind, "pair_kind", PAIR_KINDS)
    if max_features not in ("auto", None):
        check_scalar(max_features, "max_features", Integral, min_val=1)
    if shared_range not in ("auto", True, False):
        raise ValueError(
            f"shared_range must be True, False or 'auto'. Got {shared_range!r}."
        )


def _check_reference(reference: Any, effects: list[Effect]) -> None:
    names = {axis.name for effect in effects for axis in effect.axes}
    if isinstance(reference, Mapping) and (unknown := reference.keys() - names):
        raise ValueError(
            f"reference has {sorted(map(str, unknown))}, but the features are "
            f"{sorted(names)[:10]}."
        )
