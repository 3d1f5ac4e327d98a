"""
Census income
=============

Boosted trees predict whether a person earns more than $50,000, from the UCI Adult data
(Becker and Kohavi, 1996, CC BY 4.0). This is example 3 of the ALEPlot vignette by Zhu
and Apley.

The data come from OpenML, unless the environment variable ``ADULT_DATA`` holds the
path of UCI's ``adult.data``.
"""

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import fetch_openml
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_ale import ALEDisplay, accumulated_local_effects, ale_decomposition

names = (
    "age workclass fnlwgt education education_num marital_status occupation "
    "relationship race sex capital_gain capital_loss hours_per_week native_country "
    "income"
)
if path := os.environ.get("ADULT_DATA"):
    adult = pd.read_csv(path, names=names.split(), skipinitialspace=True, na_values="?")
else:
    adult = (
        fetch_openml("adult", version=2)
        .frame.set_axis(names.split(), axis=1)
        .head(32_561)
    )
adult = adult.dropna()
X, y = adult.drop(columns=["fnlwgt", "education", "income"]), adult["income"]
print(X.shape)

# %%
# Like the published model, ours has 6,000 trees of three splits and a learning rate of
# 0.02.
categories = X.select_dtypes(exclude="number").columns
model = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(sparse_output=False), categories), remainder="passthrough"
    ),
    HistGradientBoostingClassifier(
        max_iter=6000, max_leaf_nodes=4, learning_rate=0.02, early_stopping=False
    ),
).fit(X, y)

# %%
# All twelve features, strongest first
# ------------------------------------
# ``rule="aleplot"`` and the grids are those of the vignette.
published = {"response_method": "log_odds", "rule": "aleplot"}
effects = ale_decomposition(model, X, grid_resolution=501, **published)
effects.plot()
plt.show()

# %%
# Age and hours per week
# ----------------------
pair = accumulated_local_effects(
    model, X, ("age", "hours_per_week"), grid_resolution=51, **published
)
ALEDisplay([pair]).plot()
plt.show()


# %%
# Beside the published figures
# ----------------------------
def curve_at(feature, values):
    effect = effects.effects[feature]
    return np.interp(values, effect.grid_values[0], effect.average[0])


def rise_from_35_to_80_hours(age):
    ages, hours = pair.grid_values
    at_age = [np.interp(age, ages, column) for column in pair.average[0].T]
    return np.diff(np.interp([35, 80], hours, at_age))[0]


steps = np.diff(curve_at("education_num", range(1, 17)))
before, after = np.diff(curve_at("hours_per_week", [20, 50, 80]))
comparison = {
    "Effect of age peaks": (
        "near 50",
        f"at {17 + curve_at('age', range(17, 76)).argmax()}",
    ),
    "Education": (
        "rises throughout",
        f"{steps.sum():+.2f} in all; largest dip {steps.min():+.2f}",
    ),
    "Hours per week": (
        "rise until about 50",
        f"{before:+.2f} from 20 to 50, {after:+.2f} from 50 to 80",
    ),
    "Surface, 35 to 80 hours, age 25": (
        "about +0.3",
        f"{rise_from_35_to_80_hours(25):+.2f}",
    ),
    "Surface, 35 to 80 hours, age 75": (
        "about -0.5",
        f"{rise_from_35_to_80_hours(75):+.2f}",
    ),
}
pd.DataFrame(comparison, index=["Published", "Here"]).T
