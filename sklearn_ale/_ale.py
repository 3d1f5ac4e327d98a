"""One accumulated local effect, in the manner of `partial_dependence`."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from ._explain.options import Options
from ._explain.plan import make_plan
from ._explain.selection import Selection
from ._explain.study import make_study
from ._outline import explain
from ._result.bunch import ALEResult
from ._typing import CustomValues, Keywords, Seed


def accumulated_local_effects(
    estimator: object,
    X: object,
    features: object,
    *,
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
) -> ALEResult:
    """Accumulated local effect (ALE) of one feature, or the interaction of two.

    Each row is moved only across its own small interval of the feature. The changes
    in the prediction are averaged per interval, summed along the grid and centred.
    Unlike partial dependence, this stays right when features are correlated.

    Parameters
    ----------
    estimator : estimator, callable or dict
        A fitted estimator, pipeline or native booster; any object with `predict`; a
        function ``f(X)`` that returns ``(n_rows,)`` or ``(n_rows, n_outputs)``; or the
        result of `cross_validate`, as in :meth:`ALEDisplay.from_cv_results`.
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The rows to explain, as the estimator takes them. Never modified.
    features : int, str, or a pair of them
        A column's position or name, the name of a set of dummies, or a cycle of a
        timestamp, as in "when.hour" and "when.weekday". A pair gives the pure
        interaction, without the two features' own effects.
    sample_weight : array-like of shape (n_samples,), default=None
        Enters the quantiles, means, level order and centring. A row of weight zero
        is absent.
    categorical_features : array-like of int, str or bool, default=None
        Further columns to treat as categorical. Strings, categories, booleans and
        columns that the estimator encodes or treats as categorical always are.
    one_hot : "auto", dict or None, default="auto"
        Dummy columns that are one categorical feature. "auto" finds exclusive 0/1
        columns whose names have a common prefix. A dict from a name to columns declares
        further sets. None explains every column alone.
    feature_names : array-like of str, default=None
        Names for the columns. By default a frame's own, or ``x0``, ``x1``, ...
    response_method : str, default="auto"
        For a classifier "predict_proba", "decision_function" or "log_odds"; "auto"
        takes probabilities if it has them, an outlier detector's score, and otherwise
        "predict". "log" is the logarithm of a positive prediction, for multiplicative
        effects. "log_odds" also suits a function that returns probabilities.
    percentiles : tuple of float, default=(0, 1)
        Rows outside these quantiles of a numeric feature are left out.
    grid_resolution : int or "auto", default="auto"
        The number of grid values, which is one more than the number of intervals.
        "auto" follows the number of rows, and is coarser for a pair.
    grid : {"quantile", "uniform"}, default="quantile"
        Intervals with equal numbers of rows, or of equal width.
    custom_values : dict, default=None
        From a feature's name or position to its edges, or to its levels in the order
        to use. Rows beyond the edges, or at levels not listed, are left out.
    center : {"mean", "midpoint", "first"}, default="mean"
        "mean" makes the effect average zero over the rows. "midpoint" does so with
        each row at the middle of its interval, as the R package ALEPlot does.
        "first" starts at zero.
    rule : {"steady", "aleplot"}, default="steady"
        "steady" also moves rows to further values that they could plausibly have had,
        and solves all differences by least squares, so that errors do not add up
        along the axis. "aleplot" is the published estimator.
    compare : list of {"pd", "marginal", "observed"}, default=None
        Adds to a curve partial dependence, or the M plot (the mean prediction given
        the feature), on its grid, scale and centring. Above 1,000 rows, partial
        dependence uses a fixed random sample of 1,000. "observed" needs `y`, and adds
        its mean beside the mean prediction, in up to 16 bins or for each level.
    by : int, str or array-like of shape (n_samples,), default=None
        A column, or one label per row. Adds one effect per group on the same grid. A
        number with over 12 values is cut into four bins. "auto" finds regions: groups
        in which a curve differs, each named by a rule on the other features.
    max_regions : int, default=4
        The most regions of one curve.
    confidence_level : float, default=None
        Adds a pointwise band for the sampling of rows, with the model fixed. With
        `n_refits`, it is the level of that band instead, by default 0.95.
    clusters : int, str or array-like of shape (n_samples,), default=None
        A column, or one label per row. For either band, rows with one label are drawn
        together. With `train`, it refers to those rows.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The target of the rows of `X`, for ``compare="observed"`` and for refits.
    n_refits : int, default=0
        Adds a band for the model's training, from this many clones that are fitted on
        resampled training rows. It raises unless a clone that is fitted on all of those
        rows is about this model.
    train : tuple (X_train, y_train), default=None
        What the model was fitted on, if that is not `X` and `y`.
    fit_params : dict, default=None
        Further arguments of `fit` for the refits. Those with one entry per training row
        are resampled with their rows.
    random_state : int, RandomState instance or None, default=None
        Seeds the resampling, and clones that have no seed of their own.
    method : {"auto", "brute", "structure"}, default="auto"
        "brute" calls the model on the moved rows. "structure" gets the same numbers
        faster from the model's trees, first layer or pipeline, and raises if it
        cannot. "auto" takes the fastest.
    n_jobs : int, default=None
        The number of workers, threads unless :class:`joblib.parallel_config` says
        otherwise. None uses as many threads as the model's own ``predict`` would.
    batch_size : int or "auto", default="auto"
        The most rows in one batch. It does not change the result.
    verbose : int, default=0
        If positive, show a progress bar.

    Returns
    -------
    result : ALEResult
        A :class:`~sklearn.utils.Bunch` with ``to_frame()``. With ``g`` standing for the
        number of grid values of each feature:

        average : ndarray of shape (n_outputs, g0) or (n_outputs, g0, g1)
            The effect. A binary classifier has one output, its second class.
        grid_values : list of ndarray
            The grid of each feature, in the column's type; levels in the order used.
        counts, n_rows : ndarray
            The weight, and the number of rows, in each interval or level. Zero marks an
            empty cell.
        grid_weights : ndarray of shape (g0,) or (g0, g1)
            The weights of the grid values in the centring.
        missing : ndarray of shape (n_outputs,) or None
            The effect of a missing value of a numeric feature, if there are any.
        infinite : ndarray of shape (n_outputs, 2) or None
            The same for -inf and inf; NaN for the one that no row has.
        missing_counts : ndarray of shape (3,)
            The weight of the rows with NaN, -inf and inf.
        local_std : ndarray of shape (n_outputs, g0 - 1) or (n_outputs, g0 - 1, g1 - 1)
            The spread of the rows' local effects on each step; NaN if it has none.
        importance : ndarray of shape (n_outputs,)
            The standard deviation of the effect over the rows. The steady rule takes
            out what the sampling of rows alone would add.
        total, heterogeneity : ndarray of shape (n_outputs,) or None
            A curve's importance with all its interactions, and the part of that which
            the curve does not show: ``total**2 = importance**2 + heterogeneity**2``.
            Both are NaN if the model refuses the moved rows that they need.
        rounding : float
            Effects smaller than about this can be rounding in the predictions.
        lower, upper, band, band_description, confidence_level
            Only with a band: its limits, shaped like `average`, its kind ("rows",
            "refits" or "folds"), that kind in plain words, and its level.
        missing_lower, missing_upper, infinite_lower, infinite_upper
            Likewise, the band of `missing` and of `infinite`.
        importance_lower, importance_upper : ndarray of shape (n_outputs,)
            Likewise, an interval for `importance`.
        p_value : float
            Only with refits: for the effect being flat. It is at least
            ``1 / (n_refits + 1)``.
        replicates : ndarray of shape (n_replicates, n_outputs, ...)
            Only with refits or folds: the effect of each.
        errors, missing_errors, degrees_of_freedom
            Only for a curve with a band: replicates of the error of `average`, and of
            the effects of NaN, -inf and inf. Their mean square is the variance, and the
            band is Student's interval with these degrees of freedom.
        partial_dependence, marginal : ndarray of shape (n_outputs, g0)
            Only with `compare`.
        observed : Bunch
            Only with `compare`. For each bin: the index of its last grid value
            (`point`) and the mean such index of its rows (`position`), its weight
            (`counts`), and by output the `mean` of `y`, its standard `error`, and the
            mean `prediction`. These are probabilities or predictions, whatever the
            scale of the effect.
        groups, by
            Only with `by`: a dict from each label (None for missing) to that group's
            result, which is NaN beyond the group's data and has its `share` of the
            rows; and the column's name.
        regions : dict
            Only with ``by="auto"``: from each label of `groups` to its conditions. Both
            are empty if no split holds.
        is_categorical, is_ordered, is_discrete : list of bool
            For each feature: whether it has levels, whether their order means
            something, and whether every row is on a grid value.
        feature_names, target_name, outputs, classes, response_method, center, rule
            What was explained, for which classes or outputs, on which scale, and how.
        method, predictor : str
            "brute" or "structure", and the path in detail, such as "pipeline+trees".
        reason : str or None
            Why the model had to be called on the moved rows; None if it was read.

    See Also
    --------
    ALEDisplay.from_estimator : Compute and draw effects.
    ale_decomposition : Many effects in one pass, with their importances.

    References
    ----------
    D. W. Apley and J. Zhu, "Visualizing the Effects of Predictor Variables in Black
    Box Supervised Learning Models", JRSS B 82(4), 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_ale import accumulated_local_effects
    >>> X = np.array([[0, 1], [1, 1], [2, 3], [5, 4]])
    >>> model = LinearRegression().fit(X, 3 * X[:, 0] - X[:, 1])
    >>> result = accumulated_local_effects(model, X, 0)
    >>> result.grid_values
    [array([0, 1, 2, 5])]
    >>> result.average.round(6) + 0.0
    array([[-6., -3.,  0.,  9.]])
    """
    study = make_study(estimator, X, Options.among(locals()))
    (effect,), _ = explain(
        make_plan(study, Selection([study.catalog.entry(features)], {}))
    )
    return effect
