"""
Where partial dependence breaks
===============================

Two features are nearly equal, and ``y = x1 + x2²``. A flexible model is right where the
rows are and arbitrary elsewhere. Partial dependence asks it about elsewhere. This is
example 4 of the ALEPlot vignette by Zhu and Apley.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ale import ALEDisplay


def truth(X):
    return X["x1"] + X["x2"] ** 2


def simulate(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.random((200, 1)) + rng.normal(0, 0.05, (200, 2)), columns=["x1", "x2"]
    )
    net = MLPRegressor(
        hidden_layer_sizes=10,
        activation="logistic",
        solver="lbfgs",
        tol=1e-6,
        max_iter=10_000,
        random_state=seed,
    )
    return make_pipeline(StandardScaler(), net).fit(
        X, truth(X) + rng.normal(0, 0.1, 200)
    ), X


# %%
# One model
# ---------
# The M plot, the mean prediction given the feature, credits each feature with both
# terms.
model, X = simulate(1)
display = ALEDisplay.from_estimator(
    model, X, ["x1", "x2"], compare=["pd", "marginal"], grid_resolution=51
)
dashes = {"color": "black", "linewidth": 1, "linestyle": "-."}
ALEDisplay.from_estimator(
    truth, X, ["x1", "x2"], name="truth", ax=display.axes_, line_kw=dashes
)
plt.show()

# %%
# Fifty models
# ------------
results = []
for seed in range(50):
    display = ALEDisplay.from_estimator(
        *simulate(seed), ["x1", "x2"], compare=["pd"], grid_resolution=51
    )
    results.append(display.ale_results)
    plt.close(display.figure_)

figure, axes = plt.subplots(
    2, 2, figsize=(8, 5.5), sharex=True, sharey=True, layout="constrained"
)
x = np.linspace(0, 1)
for row, (key, title) in zip(
    axes,
    [("average", "ALE"), ("partial_dependence", "Partial dependence")],
    strict=True,
):
    for j, ax in enumerate(row):
        for result in results:
            ax.plot(
                result[j].grid_values[0],
                result[j][key][0],
                color="#0072B2",
                alpha=0.3,
                linewidth=0.8,
            )
        ax.plot(x, x ** (j + 1) - 1 / (j + 2), "k", label="truth")
        ax.set(title=f"{title} of x{j + 1}", ylim=(-1.5, 1.5))
axes[0, 0].legend()
plt.show()
