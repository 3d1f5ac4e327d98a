"""Every fast path gives the numbers of brute force, on data with ties and gaps."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from scipy import sparse
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.utils import get_tags
from support import assert_same, correlated, encoded, interacting, mixed_frame
from xgboost import XGBClassifier, XGBRegressor

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition


@pytest.fixture(autouse=True)
def unchecked(monkeypatch):
    """Without the run-time check, a wrong fast path cannot hide behind a fallback."""
    monkeypatch.setattr("sklearn_ale._predictors.choose.verify", lambda fast, *_: fast)


# Many models here are barely trained, and only a few of their features are explained.
pytestmark = pytest.mark.filterwarnings("ignore:The effects explain less than nothing")


def assert_paths_agree(model, X, path, atol=1e-9, **options):
    options = {"pairs": "all", "grid_resolution": "auto", **options}
    fast = ale_decomposition(model, X, method="structure", **options)
    brute = ale_decomposition(model, X, method="brute", **options)
    assert {effect.predictor for effect in fast.effects.values()} == set(path.split())
    assert fast.importances["importance"].max() > 0
    scale = max(1, *(abs(effect.average).max() for effect in brute.effects.values()))
    for key, effect in brute.effects.items():
        assert_same(fast.effects[key], effect, atol * scale)
    np.testing.assert_allclose(fast.intercept, brute.intercept, atol=atol * scale)


def random_problem(seed, model, n_classes=2):
    rng = np.random.default_rng(seed)
    X = correlated(250, 4, seed)
    X[:, 1] = X[:, 1].round(1)
    X[:, 2] = (2 * X[:, 2]).round()
    X[:, 3] *= X[:, 3] > 0.3
    signal = (
        np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 3 + X[:, 3] + rng.normal(size=250) / 2
    )
    y = np.exp(signal / signal.std() / 2)
    if is_classifier(model):
        y = np.digitize(
            signal, np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1])
        )
    if get_tags(model).input_tags.allow_nan:
        X[:, :2][rng.random((250, 2)) < 0.1] = np.nan
    options = {
        "sample_weight": rng.integers(0, 3, 250) if rng.random() < 0.5 else None,
        "categorical_features": [2] if rng.random() < 0.5 else None,
        "grid": rng.choice(["quantile", "uniform"]),
        "grid_resolution": ["auto", 4, 30][rng.integers(3)],
        "percentiles": (0.1, 0.9) if rng.random() < 0.3 else (0, 1),
        "batch_size": 90 if rng.random() < 0.3 else "auto",
    }
    return X, y, options


def seeded(model, seed):
    model = clone(model)
    return (
        model.set_params(random_state=seed)
        if "random_state" in model.get_params()
        else model
    )


def short(model):
    return type(model).__name__


HGB, GB = {"max_iter": 8, "min_samples_leaf": 5}, {"n_estimators": 8}
LGBM = {"n_estimators": 8, "min_child_samples": 5, "verbose": -1}
TREES = [
    tree.DecisionTreeRegressor(),
    tree.DecisionTreeClassifier(),
    tree.ExtraTreeRegressor(max_leaf_nodes=40),
    ensemble.RandomForestRegressor(4),
    ensemble.RandomForestClassifier(4, class_weight="balanced"),
    ensemble.ExtraTreesRegressor(4, criterion="poisson"),
    ensemble.ExtraTreesClassifier(4),
    ensemble.GradientBoostingRegressor(**GB, loss="huber", subsample=0.7),
    ensemble.GradientBoostingRegressor(**GB, init="zero"),
    ensemble.GradientBoostingClassifier(**GB),
    *(
        ensemble.HistGradientBoostingRegressor(**HGB, loss=loss)
        for loss in ("squared_error", "poisson", "gamma")
    ),
    ensemble.HistGradientBoostingClassifier(**HGB),
    ensemble.HistGradientBoostingClassifier(**HGB, categorical_features=[2]),
    *(
        LGBMRegressor(**LGBM, objective=o)
        for o in (
            "l2",
            "l1",
            "huber",
            "fair",
            "quantile",
            "mape",
            "poisson",
            "gamma",
            "tweedie",
        )
    ),
    LGBMRegressor(**LGBM, boosting_type="dart", use_missing=False),
    LGBMClassifier(**LGBM),
    *(
        XGBRegressor(**GB, objective=o)
        for o in (
            "reg:squarederror",
            "reg:absoluteerror",
            "reg:pseudohubererror",
            "count:poisson",
            "reg:gamma",
            "reg:tweedie",
        )
    ),
    XGBRegressor(**GB, objective="reg:quantileerror", quantile_alpha=0.3),
    XGBRegressor(
        **GB, tree_method="exact", gamma=0.3, num_parallel_tree=2, subsample=0.8
    ),
    XGBClassifier(**GB),
]
OWN_OPTIONS = {
    "OrthogonalMatchingPursuit": {"n_nonzero_coefs": 3},
    "TheilSenRegressor": {"max_subpopulation": 50},
}
ADDITIVE = [
    *(
        getattr(linear_model, name)(**OWN_OPTIONS.get(name, {}))
        for name in (
            "LinearRegression",
            "Ridge",
            "RidgeCV",
            "LassoCV",
            "ElasticNetCV",
            "Lars",
            "LarsCV",
            "LassoLarsCV",
            "LassoLarsIC",
            "OrthogonalMatchingPursuit",
            "BayesianRidge",
            "ARDRegression",
            "HuberRegressor",
            "TheilSenRegressor",
            "SGDRegressor",
            "PoissonRegressor",
            "GammaRegressor",
            "TweedieRegressor",
            "LogisticRegression",
            "RidgeClassifier",
            "RidgeClassifierCV",
            "Perceptron",
            "SGDClassifier",
        )
    ),
    *(
        getattr(linear_model, name)(alpha=0.01)
        for name in ("Lasso", "ElasticNet", "LassoLars", "QuantileRegressor")
    ),
    linear_model.TweedieRegressor(power=1.5),
    LinearDiscriminantAnalysis(),
    svm.LinearSVC(),
    svm.LinearSVR(),
    *(
        MLPRegressor(hidden_layer_sizes=(7, 5), activation=a, max_iter=10)
        for a in ("relu", "tanh", "logistic", "identity")
    ),
    MLPClassifier((6,), max_iter=10),
    svm.SVR(),
    svm.NuSVR(gamma=2.0),
    KernelRidge(kernel="rbf"),
]


def scales(model):
    if not is_classifier(model):
        return ["auto"]
    has_odds = hasattr(model, "predict_proba") and not type(model).__name__.startswith(
        ("Decision", "Extra", "Random")
    )
    return (
        ["auto"]
        + ["log_odds"] * has_odds
        + ["decision_function"] * hasattr(model, "decision_function")
    )


def check_random_problems(model, path):
    for seed in range(2):
        X, y, options = random_problem(
            seed + len(short(model)), model, n_classes=2 + seed
        )
        fitted = seeded(model, seed).fit(X, y)
        atol = 2e-5 if type(model).__name__.startswith("XGB") else 1e-9
        for scale in scales(model):
            assert_paths_agree(fitted, X, path, atol, response_method=scale, **options)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("model", TREES, ids=short)
def test_trees(model, numba):
    check_random_problems(model, "trees")


@pytest.mark.parametrize("model", ADDITIVE, ids=short)
def test_additive_first_stages(model):
    name = type(model).__name__
    path = (
        "network"
        if "MLP" in name
        else "rbf"
        if name in ("SVR", "NuSVR", "KernelRidge")
        else "linear"
    )
    check_random_problems(model, path)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("model", "path"),
    [
        (svm.SVC(), "rbf"),
        (svm.NuSVC(), "rbf"),
        (linear_model.SGDClassifier("log_loss", random_state=0), "linear"),
        (linear_model.LogisticRegressionCV(Cs=2), "linear"),
        (ensemble.GradientBoostingClassifier(**GB, loss="exponential"), "trees"),
    ],
)
def test_binary_only_models(model, path, numba):
    X, y, options = random_problem(0, model)
    assert_paths_agree(model.fit(X, y), X, path, **options)


@pytest.mark.parametrize(
    ("model", "path"),
    [
        (linear_model.Ridge(), "linear"),
        *(
            (getattr(linear_model, f"MultiTask{name}")(alpha=0.01), "linear")
            for name in ("Lasso", "ElasticNet")
        ),
        *(
            (getattr(linear_model, f"MultiTask{name}")(), "linear")
            for name in ("LassoCV", "ElasticNetCV")
        ),
        (MLPRegressor(max_iter=5), "network"),
        (KernelRidge(kernel="rbf", gamma=0.3), "rbf"),
        (ensemble.RandomForestRegressor(3), "trees"),
        (XGBRegressor(**GB), "trees"),
    ],
)
def test_several_outputs(model, path, numba):
    X = correlated()
    model.fit(X, np.column_stack([X[:, 0] * X[:, 1], X[:, 2] + 5]))
    assert_paths_agree(
        model, X, path, 2e-5 if isinstance(model, XGBRegressor) else 1e-9
    )


def native_models():
    yield ensemble.HistGradientBoostingRegressor(
        **HGB, categorical_features="from_dtype"
    )
    yield LGBMRegressor(**LGBM, min_data_per_group=2, cat_smooth=1)
    yield XGBRegressor(**GB, enable_categorical=True)
    if "categorical_features" in tree.DecisionTreeRegressor().get_params():
        yield tree.DecisionTreeRegressor(categorical_features="from_dtype")
        yield ensemble.RandomForestRegressor(3, categorical_features="from_dtype")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("model", native_models(), ids=short)
def test_native_categories_with_other_codes_than_in_training(model, numba):
    rng = np.random.default_rng(0)
    X = mixed_frame(600, missing=True).assign(many=rng.integers(100, 170, 600))
    y = interacting(X) + np.sin(X["many"])
    X = X.astype({"colour": "category", "many": "category"})
    model.fit(X, y)
    X["colour"] = X["colour"].cat.reorder_categories(["red", "grey", "blue", "green"])
    is_xgboost = isinstance(model, XGBRegressor)
    if not is_xgboost:  # it refuses unknown levels
        X["colour"] = X["colour"].cat.rename_categories({"grey": "unseen"})
    assert_paths_agree(model, X, "trees", 2e-5 if is_xgboost else 1e-9)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    ("model", "path"),
    [
        (linear_model.Ridge(), "linear"),
        (MLPRegressor(max_iter=5, random_state=0), "network"),
        (ensemble.RandomForestRegressor(3), "trees"),
        (LGBMRegressor(**LGBM), "trees"),
        (XGBRegressor(**GB), "trees"),
    ],
)
def test_wide_sparse_input(model, path, numba):
    X = sparse.csr_matrix(correlated(200, 60) * (correlated(200, 60, seed=1) > 0.5))
    model.fit(X, X[:, [0, 7, 59]].toarray() @ [1, 2, 3])
    assert_paths_agree(
        model,
        X,
        path,
        2e-5 if isinstance(model, XGBRegressor) else 1e-9,
        features=[0, 7, 30, 59],
    )


@pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names", "ignore:.*eval_set"
)
def test_boosting_stops_at_the_best_iteration(numba):
    X, noise = correlated(), correlated(seed=1)[:, 0]
    held_out = [(X[200:], X[200:, 0])]
    xgboost = XGBRegressor(n_estimators=50, early_stopping_rounds=5)
    xgboost.fit(X[:200], X[:200, 0] + noise[:200], eval_set=held_out, verbose=False)
    assert_paths_agree(xgboost, X, "trees", 2e-5)
    lightgbm = LGBMRegressor(**LGBM | {"n_estimators": 80})
    lightgbm.fit(
        X[:200],
        X[:200, 0] + noise[:200],
        eval_set=held_out,
        callbacks=[early_stopping(5, verbose=False)],
    )
    assert_paths_agree(lightgbm, X, "trees")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    "model",
    [tree.DecisionTreeRegressor(), LGBMRegressor(**LGBM), XGBRegressor(**GB)],
    ids=short,
)
def test_values_that_single_precision_cannot_tell_apart(model, numba):
    X = 2**25 + np.random.default_rng(0).integers(0, 40, (300, 2))
    for data in (X, X.astype(float), (X - 2**25 - 20) * 1e-36):
        model.fit(data, (X[:, 0] % 7) * (X[:, 1] % 3))
        assert_same(
            ale(model, data, 0, method="structure"),
            ale(model, data, 0, method="brute"),
            1e-4,
        )


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    ("final", "path"),
    [
        (linear_model.Ridge(), "pipeline+linear"),
        (svm.SVR(), "pipeline+rbf"),
        (ensemble.HistGradientBoostingRegressor(**HGB), "pipeline+trees"),
        (
            KNeighborsRegressor(weights=lambda d: np.exp(-d), n_neighbors=300),
            "pipeline",
        ),
    ],
)
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_pipelines_compose_with_any_final_model(final, path, output, numba):
    X = mixed_frame(missing=True)
    model = encoded(
        clone(final), drop="if_binary", min_frequency=60, handle_unknown="error"
    )
    model.set_output(transform=output).fit(X, interacting(X))
    assert_paths_agree(model, X, path)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Bins whose width")
@pytest.mark.parametrize(
    "step",
    [
        preprocessing.MinMaxScaler(),
        preprocessing.MaxAbsScaler(),
        preprocessing.RobustScaler(),
        preprocessing.PowerTransformer(),
        preprocessing.QuantileTransformer(n_quantiles=20),
        preprocessing.Binarizer(),
        preprocessing.SplineTransformer(include_bias=False),
        preprocessing.KBinsDiscretizer(),
        preprocessing.FunctionTransformer(np.tanh),
        SelectKBest(f_regression, k=3),
        make_union(preprocessing.StandardScaler(), MissingIndicator(features="all")),
    ],
    ids=short,
)
def test_steps_that_work_column_by_column(step, numba):
    for final, path in [
        (linear_model.Ridge(), "linear"),
        (tree.DecisionTreeRegressor(), "trees"),
    ]:
        X, y, options = random_problem(3, linear_model.Ridge())
        assert_paths_agree(
            make_pipeline(step, "passthrough", final).fit(X, y),
            X,
            f"pipeline+{path}",
            **options,
        )


@pytest.mark.parametrize("sparse_threshold", [0, 1])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_only_the_branches_that_read_a_feature_are_redone(sparse_threshold, output):
    X = mixed_frame(missing=True)
    one_hot = preprocessing.OneHotEncoder(sparse_output=output == "default")
    branches = [
        ("levels", one_hot, make_column_selector(dtype_exclude="number")),
        ("mixing", make_pipeline(KNNImputer(), PCA(1)), ["a", "skewed"]),
        ("again", SimpleImputer(), slice(0, 1)),
    ]
    columns = ColumnTransformer(
        branches,
        remainder="passthrough",
        sparse_threshold=sparse_threshold,
        transformer_weights={"mixing": 3},
    )
    model = make_pipeline(columns, MLPRegressor(max_iter=5)).set_output(
        transform=output
    )
    assert_paths_agree(model.fit(X, interacting(X)), X, "pipeline pipeline+network")


def test_large_trees_take_their_rows_in_another_order(numba):
    X = correlated(7000, 3)
    y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
    model = ensemble.RandomForestRegressor(2, random_state=0).fit(X, y)
    assert_paths_agree(model, X, "trees", rule="aleplot")


def calendar(frame):
    when = frame["when"].dt
    return pd.DataFrame({"hour": when.hour, "day": when.day_of_week, "t": when.month})


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_trees_behind_timestamps_and_branches_that_mix(output, numba):
    X = mixed_frame(missing=True)[["a", "skewed", "colour"]]
    hours = np.random.default_rng(0).integers(0, 2400, len(X)).astype("m8[h]")
    X = X.assign(when=pd.Timestamp("2021-02-01", tz="Europe/Rome") + pd.Index(hours))
    X.iloc[::20, -1] = pd.NaT
    product = preprocessing.FunctionTransformer(lambda X: X.assign(p=X.prod(axis=1)))
    columns = ColumnTransformer(
        [
            ("calendar", preprocessing.FunctionTransformer(calendar), ["when"]),
            ("product", product, ["a", "skewed"]),
            ("levels", preprocessing.OrdinalEncoder(), ["colour"]),
        ]
    ).set_output(transform=output)
    y = columns.fit_transform(X)
    y = np.nan_to_num(np.cos(np.asarray(y) / 3)).prod(axis=1)
    model = make_pipeline(columns, ensemble.RandomForestRegressor(3, random_state=0))
    features = [*X, "when.hour", "when.weekday"]
    options = {"features": features, "grid_resolution": 6, "compare": "pd"}
    assert_paths_agree(model.fit(X, y), X, "pipeline pipeline+trees", **options)
    effects = ale_decomposition(model, X, pairs="all", method="structure", **options)
    slow = {key for key, own in effects.effects.items() if own.predictor == "pipeline"}
    assert slow == {("a", "skewed"), *combinations(features[3:], 2)}


def test_a_wide_mixing_branch_is_not_kept_for_each_of_its_features(numba):
    X = correlated(200, 70)
    columns = ColumnTransformer(
        [("all", PCA(), slice(1, None))], remainder="passthrough"
    )
    model = make_pipeline(columns, tree.DecisionTreeRegressor()).fit(X, X.sum(axis=1))
    paths = [ale(model, X, j, method="structure").predictor for j in (0, 1)]
    assert paths == ["pipeline+trees", "pipeline"]


def test_searches_and_frozen_models_are_seen_through():
    X = mixed_frame()
    search = GridSearchCV(encoded(linear_model.Ridge()), {"ridge__alpha": [1, 2]})
    assert_paths_agree(
        FrozenEstimator(search.fit(X, interacting(X))), X, "pipeline+linear"
    )
