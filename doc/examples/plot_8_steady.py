"""
Where the published estimator drifts
====================================

Three ordinary features, each under both rules. The published one sums the errors of its
steps: it reads a weekly cycle as a trend, walks at random through many levels, and
follows the spikes that a deep forest has at its own training rows.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from sklearn_ale import accumulated_local_effects

rng = np.random.default_rng(0)
figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")


def draw(ax, model, X, feature, truth, style="-", **options):
    for rule, colour in (("aleplot", "#D55E00"), ("steady", "#0072B2")):
        result = accumulated_local_effects(model, X, feature, rule=rule, **options)
        x = result.grid_values[0]
        ax.plot(x, result.average[0], style, color=colour, label=f'rule="{rule}"')
    x = np.sort(x)
    ax.plot(x, truth(x) - truth(X[feature].to_numpy()).mean(), "k--", label="truth")


def growth(when):
    return np.asarray(when - np.datetime64("2023-01-01")) / np.timedelta64(365, "D")


def demand(X):
    when = X["when"].dt
    return growth(X["when"]) + 3 * np.sin(when.hour / 4) * (when.day_of_week < 5)


hours = pd.DataFrame({"when": pd.date_range("2023", "2025", freq="h")})
draw(axes[0], demand, hours, "when", growth)
axes[0].set(title="Growth under a daily cycle", ylabel="Effect")
axes[0].set_xticks(pd.date_range("2023", "2025", freq="YS"), [2023, 2024, 2025])

shops = pd.DataFrame({"shop": rng.integers(0, 150, 3000), "x": rng.normal(size=3000)})
slopes = rng.normal(size=150)


def sales(X):
    return X["shop"] / 75 + slopes[X["shop"]] * X["x"]


draw(axes[1], sales, shops, "shop", lambda x: x / 75, ".", categorical_features="shop")
axes[1].set(title="150 unordered levels", xlabel="level")

X = pd.DataFrame(rng.normal(size=(1000, 3)), columns=list("abc"))
forest = RandomForestRegressor(random_state=0)
forest.fit(X, X["a"] + 0.5 * X["b"] + 2 * rng.normal(size=1000))
fresh = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))


def on_new_rows(values):
    grid = np.linspace(values.min(), values.max(), 100)
    means = [forest.predict(fresh.assign(b=value)).mean() for value in grid]
    return np.interp(values, grid, means)


draw(axes[2], forest, X, "b", on_new_rows)
axes[2].set(title="A deep forest on its training rows", xlabel="b")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()
