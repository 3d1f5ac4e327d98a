"""The public display."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Bunch, check_scalar

from .._explain.options import Options, check_choice
from .._explain.plan import Plan, make_plan
from .._explain.selection import Selection, select
from .._explain.study import Study, make_study
from .._named import check_comparable, named_models, reusable
from .._outline import explain
from .._result.bunch import ALEResult, is_pair, key_of, overall, strength, upgraded
from .._result.tidy import tidy_frame
from .._targets import find_target
from .._typing import CustomValues, Keywords, Seed
from .maker import PAIR_KINDS, PanelMaker
from .panels import (
    MAX_LEVELS_SHOWN,
    check_n_panels,
    given_axes,
    stacked,
    too_few_or_many,
)
from .series import choose_outputs

_OVERVIEW_FEATURES, _OVERVIEW_LEVELS = 12, 16
Results = Sequence[Bunch] | Mapping[str, Sequence[Bunch]]


class ALEDisplay:
    """Accumulated local effects, drawn.

    Create it with :meth:`from_estimator` or :meth:`from_cv_results`, or from results
    that you have. A numeric feature is drawn as a curve above a histogram of its rows,
    a categorical one as a dot per level beside its share, and a pair as a heat map.

    Parameters
    ----------
    ale_results : list of ALEResult, or dict
        One result of :func:`accumulated_local_effects` per effect, or a dict from the
        names of several models to such lists.
    target : class label or int, default=None
        The class, or the number of the output, to draw. None draws them all: together
        for a feature's classes, and otherwise in a panel each.
    name : str, default=None
        The model's name in the legend.
    curves : list of ALEResult, or dict, default=()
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
        From each column that ``features=None`` left out, for all models, to the reason.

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
        ale_results: Results,
        *,
        target: Hashable = None,
        name: str | None = None,
        curves: Results = (),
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
        estimator: object,
        X: object,
        features: object = None,
        *,
        target: Hashable = None,
        name: str | None = None,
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
        ax: object = None,
        n_cols: int = 3,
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
    ) -> Self:
        """Compute effects in one pass, and draw them.

        Parameters
        ----------
        estimator : estimator, callable or dict
            As in :func:`accumulated_local_effects`, or a dict from names to such
            models. Their curves share a panel, and their maps and regions get one each.
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows to explain, as the estimator takes them. Never modified.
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
        given = {key: reusable(value) for key, value in locals().items()}
        options, drawing = Options.among(given), drawing_options(given)
        features = given["features"]
        _check_drawing(n_cols, pair_kind, max_features, shared_range)
        named = named_models(estimator)
        studies = {
            k: make_study(m, X, options) for k, m in (named or {"": estimator}).items()
        }
        selections = {key: select(study, features) for key, study in studies.items()}
        plans = {
            k: _plan(studies[k], selections[k], features is None, drawing)
            for k in studies
        }
        check_comparable(
            {k: (p.study.response.scale, p.n_outputs) for k, p in plans.items()}
        )
        shown, curves = {}, {}
        for key, plan in plans.items():
            effects, n_asked = explain(plan)[0], len(selections[key].entries)
            shown[key], curves[key] = effects[:n_asked], effects[n_asked:]
            if features is None:
                shown[key].sort(key=lambda effect: -_strength(effect, target))
        display = cls(
            shown if named else shown[""],
            target=target,
            name=name,
            curves=curves if named else curves[""],
            is_overview=features is None,
        )
        first, *others = (selection.skipped for selection in selections.values())
        display.skipped_ = {
            k: first[k] for k in first if all(k in own for own in others)
        }
        return display.plot(**drawing)

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Mapping[str, Any],
        X: object,
        features: object = None,
        *,
        target: Hashable = None,
        name: str | None = None,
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
        y: ArrayLike | None = None,
        random_state: Seed = None,
        method: str = "auto",
        n_jobs: int | None = None,
        batch_size: int | str = "auto",
        verbose: int = 0,
        ax: object = None,
        n_cols: int = 3,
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
        one_hot, by, max_regions, pair_kind, slice_values, show_empty, trim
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
        arguments = {
            k: v for k, v in locals().items() if k not in ("cls", "cv_results")
        }
        return cls.from_estimator(cv_results, **arguments)

    def plot(
        self,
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
        target = self.target if target is None else target
        by_model, curves = _by_model(self.ale_results), _by_model(self.curves)
        every = [effect for effects in by_model.values() for effect in effects]
        _check_reference(reference, every)
        order, note = self._chosen(every, target, ax, max_features)
        is_brief = self.is_overview and len(order) > 3
        panels = []
        for model, effects in by_model.items():
            maker = PanelMaker(
                target,
                ", ".join(filter(None, [self.name if name is None else name, model])),
                pair_kind,
                slice_values,
                show_empty,
                effects + curves.get(model, []),
                ratios,
                reference,
                _OVERVIEW_LEVELS if is_brief else MAX_LEVELS_SHOWN,
                every + [c for extra in curves.values() for c in extra],
            )
            panels.append(
                [p for e in effects if key_of(e) in order for p in maker.panels(e)]
            )
        stacks = stacked(panels)
        if len(by_model) > 1:
            names = [key if isinstance(key, tuple) else (key,) for key in order]
            stacks.sort(
                key=lambda stack: _place(next(iter(stack.values())).names, names)
            )
        check_n_panels(len(stacks))
        first = [next(iter(stack.values())) for stack in stacks]
        self.axes_ = panel_axes(first, ax, n_cols)
        axes = matched(given_axes(self.axes_) or [], first)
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
        by_panel, self.legend_ = draw_panels(axes, stacks, style, note)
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
            One row per effect, grid value, output and group. Several models add the
            column ``model``.
        """
        by_model = _by_model(self.ale_results)
        every = [effect for effects in by_model.values() for effect in effects]
        models = [model for model, effects in by_model.items() for _ in effects]
        return tidy_frame(every, models if any(models) else None)

    def __repr__(self) -> str:
        by_model = _by_model(self.ale_results).values()
        keys = list(dict.fromkeys(key_of(e) for effects in by_model for e in effects))
        shown = [*map(repr, keys[:4]), *["..."] * (len(keys) > 4)]
        return f"ALEDisplay({', '.join(shown)})"

    def _chosen(
        self, effects: list[ALEResult], target: Hashable, ax: object, most: Any
    ) -> tuple[list[Hashable], str]:
        """The keys of the effects to draw, and a note on those that are left out."""
        from .layout import shown_names

        if self.is_overview and len(_by_model(self.ale_results)) > 1:
            effects = sorted(effects, key=lambda e: (is_pair(e), -_strength(e, target)))
        keys = list(dict.fromkeys(map(key_of, effects)))
        curves = [key for key in keys if not isinstance(key, tuple)]
        there = set(shown_names(ax)) if self.is_overview else set()
        if known := [key for key in curves if (key,) in there]:
            return known, ""
        if most == "auto":
            most = (
                _OVERVIEW_FEATURES if self.is_overview and not np.iterable(ax) else None
            )
            if self.is_overview and len(given_axes(ax) or curves) < len(curves):
                most = len(given_axes(ax) or ())
        hidden = set(curves[most:] if most else ())
        note = f"Not shown: {len(hidden)} weaker feature{'s' * (len(hidden) > 1)}."
        return [key for key in keys if key not in hidden], note if hidden else ""

    def _by_panel(self, artists: list[list[Any]]) -> np.ndarray:
        depth = max(1, *map(len, artists))
        table = np.full((self.axes_.size, depth), None, dtype=object)
        for panel, own in enumerate(artists):
            for i, artist in enumerate(own):
                table[panel, i] = artist
        return table.reshape(self.axes_.shape + (depth,) * (depth > 1))


def drawing_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `ALEDisplay.plot`, from the `locals()` of a call."""
    return {
        name: arguments[name] for name in [*signature(ALEDisplay.plot).parameters][1:]
    }


def _by_model(results: Results) -> dict[str, list[ALEResult]]:
    """A lone model has the name ""."""
    if isinstance(results, Bunch):
        return {"": [upgraded(results)]}
    named = results if isinstance(results, Mapping) else {"": results}
    return {str(name): list(map(upgraded, effects)) for name, effects in named.items()}


def _strength(effect: ALEResult, target: Hashable) -> float:
    return overall(
        [strength(effect)[o.position] for o in choose_outputs(effect, target)]
    )


def _place(names: tuple[str, ...], order: list[tuple[str, ...]]) -> int:
    """Where a panel's features stand in `order`. A map may have turned its two."""
    return next((i for i, own in enumerate(order) if {*own} == {*names}), len(order))


def _plan(
    study: Study, selection: Selection, is_overview: bool, drawing: Mapping[str, Any]
) -> Plan:
    """Check that the panels can be drawn, and add the curves that pairs need."""
    entries = selection.entries
    axes = given_axes(drawing["ax"])
    target = drawing["target"]
    if not is_overview:
        check_n_panels(len(entries))
        if axes is not None and len(axes) < len(entries):
            raise too_few_or_many(len(axes), len(entries))
    study, response = study.tried, study.tried.response
    if target is not None:
        target = find_target(target, response.outputs, response.class_list)
        if response.scale == "log" and target not in response.outputs:
            study = replace(study, response=replace(response, target=target))
    curves = [
        (f,)
        for entry in entries
        for f in entry
        if drawing["pair_kind"] != "interaction"
    ]
    extra = [curve for curve in dict.fromkeys(curves) if curve not in entries]
    plan = make_plan(study, selection._replace(entries=[*entries, *extra]))
    if not is_overview:
        n_outputs = plan.n_outputs if target is None else 1
        of_pair = n_outputs * (len(plan.grouping.labels) if plan.grouping else 1)
        of_curve = 1 if response.class_list else n_outputs
        check_n_panels(sum(of_pair if entry[1:] else of_curve for entry in entries))
    return plan


def _check_drawing(
    n_cols: int, pair_kind: str, max_features: int | str | None, shared_range: object
) -> None:
    check_scalar(n_cols, "n_cols", Integral, min_val=1)
    check_choice(pair_kind, "pair_kind", PAIR_KINDS)
    if max_features not in ("auto", None):
        check_scalar(max_features, "max_features", Integral, min_val=1)
    if shared_range not in ("auto", True, False):
        raise ValueError(
            f"shared_range must be True, False or 'auto'. Got {shared_range!r}."
        )


def _check_reference(reference: object, effects: list[ALEResult]) -> None:
    names = {name for effect in effects for name in effect.feature_names}
    if isinstance(reference, Mapping) and (unknown := reference.keys() - names):
        raise ValueError(
            f"reference has {sorted(map(str, unknown))}, but the features are "
            f"{sorted(names)[:10]}."
        )
