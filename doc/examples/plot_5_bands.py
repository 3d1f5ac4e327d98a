"""
Two kinds of band
=================

A small forest predicts a simulated electricity price from the temperature, the hour and
the weekday. How much of its curves should we believe?
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from sklearn_ale import ALEDisplay


def price(X):
    def bump(hour, width):
        return np.exp(-(((X["hour"] - hour) / width) ** 2))

    daily = 12 * bump(8, 2) - 6 * bump(13, 2.5) + 16 * bump(19, 2)
    return 50 + 0.05 * (X["temperature"] - 20) ** 2 + daily - 2 * (X["weekday"] >= 5)


rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "temperature": rng.uniform(0, 40, 1000),
        "hour": rng.uniform(0, 24, 1000),
        "weekday": rng.integers(0, 7, 1000),
    }
)
y = price(X) + rng.normal(0, 3, 1000)
model = RandomForestRegressor(10, random_state=0).fit(X, y)


def draw(**band):
    grid = {"grid": "uniform", "grid_resolution": 25}
    display = ALEDisplay.from_estimator(
        model, X, X.columns, name="forest", **grid, **band
    )
    ALEDisplay.from_estimator(
        price,
        X,
        X.columns,
        name="truth",
        ax=display.axes_,
        line_kw={"linestyle": "--"},
        **grid,
    )
    plt.show()


# %%
# Would another training sample give this curve?
# ----------------------------------------------
# The forest is refitted on 100 bootstrap samples. Each refit is explained on the
# original rows and one grid, and their spread gives a 95% band around the forest's
# own curve.
draw(y=y, n_refits=100, random_state=0)

# %%
# Are there enough rows to know this forest's curve?
# --------------------------------------------------
# This band holds the model fixed, and costs no prediction. It is about the forest, not
# about prices, so it need not hold the truth.
draw(confidence_level=0.95)
