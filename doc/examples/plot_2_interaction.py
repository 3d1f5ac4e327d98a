"""
An interaction, three ways
==========================

The target of the first example gains the term ``13.86 (x1 - 0.5)(x2 - 0.5)``. This is
example 2 of the ALEPlot vignette by Zhu and Apley.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ale import ALEDisplay, accumulated_local_effects, ale_decomposition


def truth(X):
    main = 4 * X[:, 0] + 3.87 * X[:, 1] ** 2 + 2.97 * expit(10 * X[:, 2] - 5)
    return main + 13.86 * (X[:, 0] - 0.5) * (X[:, 1] - 0.5)


rng = np.random.default_rng(0)
X = rng.random((5000, 4))
y = truth(X) + rng.normal(size=5000)
net = MLPRegressor(
    hidden_layer_sizes=6,
    activation="logistic",
    solver="lbfgs",
    alpha=0.1,
    max_iter=5000,
    random_state=0,
)
model = make_pipeline(StandardScaler(), net).fit(X, y)
names = ["x1", "x2", "x3", "x4"]

# %%
# Which pairs interact?
# ---------------------
ale_decomposition(model, X, pairs="all", feature_names=names).plot_interactions()
plt.show()

# %%
# The interaction alone
# ---------------------
# A pair's surface is what is left once both features' own effects are taken out. It is
# a saddle for x1 and x2, and next to nothing for x1 and x4. The published grid of 100
# intervals leaves most cells empty, so we show the filled-in surface, on one scale.
fine = {"feature_names": names, "grid_resolution": 101}
surfaces = [
    accumulated_local_effects(f, X, pair, **fine)
    for f, pair in [(truth, (0, 1)), (model, (0, 1)), (model, (0, 3))]
]
display = ALEDisplay(surfaces).plot(
    show_empty=True, heatmap_kw={"vmin": -3.5, "vmax": 3.5}
)
for ax, title in zip(
    display.axes_.flat, ["Truth", "Neural net", "Neural net"], strict=True
):
    ax.set_title(f"{title}: interaction only", fontsize="small")
plt.show()

# %%
# With the curves added back
# --------------------------
# The saddle is high where x1 and x2 are both small. The prediction is not, as the total
# effect shows.
ALEDisplay.from_estimator(
    model, X, [("x1", "x2")], pair_kind="total", feature_names=names
)
plt.show()

# %%
# As slices
# ---------
# The effect of x2 at a fixed x1 is its curve, here on 500 intervals, plus the surface.
# The truth, dashed, is ``3.87 x2² - 4.16 x2`` at x1 = 0.2 and ``3.87 x2² + 4.16 x2`` at
# x1 = 0.8.
curve = accumulated_local_effects(
    model, X, "x2", feature_names=names, grid_resolution=501
)
surface = accumulated_local_effects(model, X, ("x2", "x1"), **fine)
display = ALEDisplay([surface], curves=[curve])
display.plot(pair_kind="slices", slice_values=[0.2, 0.8], show_empty=True)
x2 = np.linspace(0, 1)
for slope in (-4.16, 4.16):
    true_slice = 3.87 * x2**2 + slope * x2
    display.axes_[0, 0].plot(
        x2, true_slice - true_slice.mean(), "k--", linewidth=1, zorder=4
    )
plt.show()
