"""
A first plot
============

How do body mass and two blood measures move a forest's prediction of diabetes
progression? The data ship with scikit-learn. This script also saves its picture as
``ale.png``.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.ensemble import ExtraTreesRegressor

from sklearn_ale import ALEDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
model = ExtraTreesRegressor(min_samples_leaf=5, random_state=0).fit(X, y)

display = ALEDisplay.from_estimator(
    model, X, ["bmi", "s5", "bp"], y=y, compare="pd", confidence_level=0.95
)
display.figure_.savefig("ale.png")
plt.show()
