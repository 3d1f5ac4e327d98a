import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from support import correlated
from xgboost import XGBRegressor

from sklearn_ale._models.adapter import adapter_for
from sklearn_ale._models.cloning import settled, weight_keyword
from sklearn_ale._models.walk import flatten, walk

X = correlated(60)


def names(models):
    return [type(model).__name__ for model in models]


def test_wrappers_that_change_nothing_are_flattened():
    inner = make_pipeline(make_pipeline(StandardScaler(), "passthrough"), Ridge())
    search = GridSearchCV(inner, {"ridge__alpha": [1, 2]})
    model = FrozenEstimator(make_pipeline(MinMaxScaler(), search).fit(X, X[:, 0]))
    assert names(flatten(model)) == ["MinMaxScaler", "StandardScaler", "Ridge"]


def test_a_subclass_is_walked_but_may_predict_anything():
    class Own(Pipeline):
        pass

    model = Own([("scale", StandardScaler()), ("ridge", Ridge())]).fit(X, X[:, 0])
    assert flatten(model) == [model]
    assert names(part.model for part in walk(model)) == ["Own", "Ridge"]


def test_members_come_with_their_columns():
    model = BaggingRegressor(Ridge(), 3, max_features=2).fit(X, X[:, 0])
    columns = [part.steps[0].tolist() for part in list(walk(model))[1:]]
    assert columns == [own.tolist() for own in model.estimators_features_]


def test_fitting_follows_the_same_walk():
    search = GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1e-3, 1e3]})
    model = make_pipeline(TransformedTargetRegressor(search)).fit(X, X[:, 0])
    assert weight_keyword(model) == "transformedtargetregressor__ridge__sample_weight"
    assert settled(model)[-1].regressor[-1].alpha == 1e-3
    assert model[-1].regressor is search


@pytest.mark.parametrize(
    ("base", "adapter"),
    [(XGBRegressor, "XGBoost"), (LGBMRegressor, "LightGBM"), (object, "Sklearn")],
)
def test_a_subclass_gets_its_librarys_adapter(base, adapter):
    assert names([adapter_for(type("Own", (base,), {})())]) == [adapter]
