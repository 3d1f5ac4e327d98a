"""The decomposition as a pipeline step."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    MetaEstimatorMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
    clone,
)
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._data.frames import as_table
from ._data.sample import check_weights
from ._decomposition import ale_decomposition
from ._explain.options import Options
from ._models.adapter import exact_name
from ._models.cloning import weight_keyword
from ._typing import CustomValues


class ALETransformer(TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit an estimator, and map each feature to its accumulated local effect.

    A linear model after this step is a readable additive surrogate of the estimator.
    Its `feature_importances_` serve ``SelectFromModel`` and ``RFE``.

    Parameters
    ----------
    estimator : estimator
        The regressor, classifier or pipeline to clone and fit. Wrap a fitted one in
        :class:`~sklearn.frozen.FrozenEstimator` to keep it as it is.
    features, pairs : default=None
        The effects to output, as in :func:`ale_decomposition`.
    categorical_features, one_hot, feature_names, response_method, percentiles
        As in :func:`accumulated_local_effects`.
    grid_resolution, grid, custom_values, center, rule
        Likewise.
    method, n_jobs, batch_size, verbose
        Likewise.

    Attributes
    ----------
    estimator_ : estimator
        The fitted estimator.
    decomposition_ : ALEDecomposition
        Its effects on the training rows.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's total importance, which includes its interactions; zero if it has
        no curve. Dummy columns each have that of their set, and a timestamp's includes
        its cycles.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.ensemble import GradientBoostingRegressor
    >>> from sklearn.feature_selection import SelectFromModel
    >>> from sklearn_ale import ALETransformer
    >>> X, y = make_friedman1(500, random_state=0)
    >>> step = ALETransformer(GradientBoostingRegressor(random_state=0))
    >>> SelectFromModel(step, threshold=0.5).fit(X, y).get_support(indices=True)
    array([0, 1, 2, 3, 4])
    """

    def __init__(
        self,
        estimator: Any,
        features: object = None,
        *,
        pairs: object = None,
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
        method: str = "auto",
        n_jobs: int | None = None,
        batch_size: int | str = "auto",
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.features = features
        self.pairs = pairs
        self.categorical_features = categorical_features
        self.one_hot = one_hot
        self.feature_names = feature_names
        self.response_method = response_method
        self.percentiles = percentiles
        self.grid_resolution = grid_resolution
        self.grid = grid
        self.custom_values = custom_values
        self.center = center
        self.rule = rule
        self.method = method
        self.n_jobs = n_jobs
        self.batch_size = batch_size
        self.verbose = verbose

    def fit(
        self,
        X: object,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the estimator, and compute its effects on `X`.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training rows.
        y : array-like, default=None
            The target. A frozen estimator needs none.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for both the fit and the effects.

        Returns
        -------
        self
            The fitted transformer.
        """
        arguments = self.get_params(deep=False)
        estimator = clone(arguments.pop("estimator"))
        # Check the options before the fit, which may take long.
        Options.among({**(ale_decomposition.__kwdefaults__ or {}), **arguments})
        if exact_name(estimator) != "FrozenEstimator":
            estimator.fit(X, y, **_fit_weights(estimator, X, sample_weight))
        validate_data(self, X, skip_check_array=True)
        self.estimator_ = estimator
        self.decomposition_ = ale_decomposition(
            estimator, X, sample_weight=sample_weight, **arguments
        )
        squares = np.zeros(len(self.decomposition_.feature_names))
        catalog = self.decomposition_._catalog()
        ranking = self.decomposition_.importances
        for name, total in ranking["total"].fillna(ranking["importance"]).items():
            squares[list(catalog.find(name).columns)] += total**2
        self.feature_importances_ = np.sqrt(squares)
        return self

    def transform(self, X: object) -> np.ndarray:
        """Replace each feature by its effect; see :meth:`ALEDecomposition.transform`.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_effects * n_outputs)
            The columns that `get_feature_names_out` names.
        """
        check_is_fitted(self)
        table = as_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        self._refuse_what_the_estimator_would(table.native)
        return self.decomposition_.transform(table.native).reshape(table.n_rows, -1)

    def get_feature_names_out(
        self, input_features: Iterable[str] | None = None
    ) -> np.ndarray:
        """Name a curve ``a`` and a pair ``a:b``; several outputs add ``_class``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Names for the input columns. They must match any seen in `fit`.

        Returns
        -------
        ndarray of str
            One name per column of `transform`.
        """
        check_is_fitted(self)
        own = self.decomposition_.feature_names
        given = own
        if input_features is not None:
            given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        renamed = dict(zip(own, given, strict=True))
        names = []
        for effect in self.decomposition_.effects.values():
            name = ":".join(str(renamed.get(own, own)) for own in effect.feature_names)
            endings = [f"_{output}" for output in effect.outputs]
            names += [name + end for end in endings] if endings[1:] else [name]
        return np.array(names, dtype=object)

    def _refuse_what_the_estimator_would(self, X: object) -> None:
        """Let the estimator object to NaN or infinity, by scikit-learn's convention."""
        if isinstance(X, np.ndarray) and X.dtype.kind == "f":
            odd = np.flatnonzero(~np.isfinite(X).all(axis=1))[:1]
            if len(odd):
                self.estimator_.predict(X[odd])

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.required = exact_name(self.estimator) != "FrozenEstimator"
        return tags


def _fit_weights(
    estimator: Any, X: object, sample_weight: ArrayLike | None
) -> dict[str, np.ndarray]:
    if sample_weight is None:
        return {}
    if (keyword := weight_keyword(estimator)) is None:
        raise ValueError(
            f"{type(estimator).__name__} cannot be fitted with sample_weight. Fit it "
            "yourself and wrap it in FrozenEstimator to weight only the effects."
        )
    return {keyword: check_weights(sample_weight, as_table(X).n_rows)}
