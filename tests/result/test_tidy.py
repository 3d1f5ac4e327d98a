import io

import pandas as pd
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate
from support import encoded, interacting, mixed_frame

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

X = mixed_frame(missing=True).assign(day=pd.date_range("2020", periods=300))
Y = interacting(X)


def test_numbers_levels_and_dates_go_to_parquet_together():
    options = {
        "by": "flag",
        "confidence_level": 0.9,
        "compare": ["pd", "observed"],
        "y": Y,
    }
    result = ale_decomposition(interacting, X, pairs=[("a", "colour")], **options)
    frame = pd.read_parquet(io.BytesIO(result.to_frame().to_parquet()))
    curves = frame[frame["group"].isna() & frame["feature_2"].isna()]
    a, effect = curves[curves["feature"] == "a"], result.effects["a"]
    assert_allclose(a["number"][:-1], effect.grid_values[0])
    assert_allclose(a["upper"], [*effect.upper[0], *effect.missing_upper])
    assert_allclose(a["observed"].dropna(), effect.observed.mean[0])
    assert_allclose(curves.groupby("feature")["count"].sum(), 300)
    assert "red" in set(curves["value"]) and set(frame["scale"]) == {"predict"}
    assert frame["band"].str.contains("model fixed").all()


def test_folds_have_a_table_and_a_short_repr():
    folds = cross_validate(
        encoded(Ridge()), X, Y, cv=3, return_estimator=True, return_indices=True
    )
    result = ale(folds, X, "colour")
    assert_allclose(result.to_frame().filter(like="fold_").T, result.replicates[:, 0])
    assert len(repr(result)) < 100 and "band='folds'" in repr(result)
    display = ALEDisplay.from_cv_results(folds, X, ["colour"])
    assert (
        display.to_frame().equals(result.to_frame())
        and repr(display) == "ALEDisplay('colour')"
    )
