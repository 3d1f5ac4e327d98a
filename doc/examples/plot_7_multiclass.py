"""
Several classes
===============

One call explains every class. Probabilities sum to one, so their effects sum to zero:
what one cultivar of wine gains, the others lose.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ale import ALEDisplay

X, y = load_wine(return_X_y=True, as_frame=True)
model = make_pipeline(StandardScaler(), LogisticRegression())
model.fit(X, y.map({0: "cultivar A", 1: "cultivar B", 2: "cultivar C"}))

ALEDisplay.from_estimator(
    model, X, ["alcohol", "proline", "flavanoids"], confidence_level=0.95
)
plt.show()

# %%
# ``target`` picks one class. Its log-odds are against all the other classes.
features = ["alcohol", "hue", ("alcohol", "hue")]
ALEDisplay.from_estimator(
    model, X, features, target="cultivar B", response_method="log_odds"
)
plt.show()
