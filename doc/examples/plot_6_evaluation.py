"""
Evaluating a pipeline
=====================

From a raw frame, with strings and missing values, to conclusions. The flats are
simulated, so that we know what a good model should find: rent grows with the area, the
faster the dearer the district, and the number of rooms only follows the area.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_ale import ALEDisplay, ALETransformer, ale_decomposition

rng = np.random.default_rng(0)
n = 12_000
per_metre = pd.Series({"Old town": 15, "Harbour": 12, "University": 10, "Suburbs": 7})
area = rng.lognormal(4.1, 0.35, n).round()
X = pd.DataFrame(
    {
        "listing": [f"flat {i}" for i in range(n)],
        "area": area,
        "rooms": (area / 24 + rng.normal(0, 0.5, n)).round().clip(1).astype(int),
        "built": rng.integers(1890, 2025, n).astype(float),
        "district": rng.choice(per_metre.index, n, p=[0.15, 0.2, 0.25, 0.4]),
    }
)
y = (
    area * per_metre[X["district"]].to_numpy()
    + 0.06 * (X["built"] - 1960) ** 2
    + rng.normal(0, 60, n)
)
X["built"] = X["built"].mask((X["built"] < 1930) & (rng.random(n) < 0.3))
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)


def pipeline(final):
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["district"]),
        (SimpleImputer(add_indicator=True), ["area", "rooms", "built"]),
    )
    return make_pipeline(columns, final)


model = pipeline(HistGradientBoostingRegressor(random_state=0)).fit(X_train, y_train)

# %%
# The effects
# -----------
# They are on the raw columns. The pipeline drops ``listing``, so it is skipped.
features = ["area", "built", "district", ("area", "district")]
ALEDisplay.from_estimator(model, X_test, features, confidence_level=0.95, n_cols=2)
plt.show()

# %%
# What matters
# ------------
decomposition = ale_decomposition(model, X_test, pairs=3)
decomposition

# %%
decomposition.plot_importances()
plt.show()

# %%
# The area and the district matter beyond their own curves, and subgroups show why.
ALEDisplay.from_estimator(model, X_test, ["area"], by="district", confidence_level=0.95)
plt.show()

# %%
# Against a baseline
# ------------------
# The linear model misses that both old and new buildings are dear.
baseline = pipeline(LinearRegression()).fit(X_train, y_train)
display = ALEDisplay.from_estimator(model, X_test, features[:3], name="boosting")
ALEDisplay.from_estimator(
    baseline, X_test, features[:3], name="linear", ax=display.axes_
)
plt.show()

# %%
# Across folds
# ------------
folds = cross_validate(model, X, y, return_estimator=True, return_indices=True)
ALEDisplay.from_cv_results(folds, X, ["rooms", "built", "district"])
plt.show()

# %%
# What would an additive model lose?
# ----------------------------------
surrogate = make_pipeline(ALETransformer(FrozenEstimator(model)), LinearRegression())
surrogate.fit(X_train, y_train)
print(f"R² of the model: {model.score(X_test, y_test):.3f}")
print(f"R² of its curves alone: {surrogate.score(X_test, y_test):.3f}")
