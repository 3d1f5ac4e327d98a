"""
Main effects
============

Four independent uniform features act on the target through a line, a parabola, a
sigmoid and not at all. A small neural net learns this from noisy rows, and ALE reads
the four shapes back out of it. This is example 1 of the ALEPlot vignette by Zhu and
Apley.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ale import ALEDisplay


def truth(X):
    return 4 * X[:, 0] + 3.87 * X[:, 1] ** 2 + 2.97 * expit(10 * X[:, 2] - 5)


rng = np.random.default_rng(0)
X = rng.random((5000, 4))
y = truth(X) + rng.normal(size=5000)
net = MLPRegressor(
    hidden_layer_sizes=8,
    activation="logistic",
    solver="lbfgs",
    alpha=0.1,
    max_iter=5000,
    random_state=0,
)
model = make_pipeline(StandardScaler(), net).fit(X, y)

# %%
# A plain function works in place of an estimator, and the ALE of an additive function
# is its own terms. So a second display on the same axes draws the truth.
options = {"feature_names": ["x1", "x2", "x3", "x4"], "grid_resolution": 101}
display = ALEDisplay.from_estimator(
    model, X, [0, 1, 2, 3], name="neural net", n_cols=2, **options
)
ALEDisplay.from_estimator(
    truth,
    X,
    [0, 1, 2, 3],
    name="truth",
    ax=display.axes_,
    line_kw={"linestyle": "--"},
    **options,
)
plt.show()
