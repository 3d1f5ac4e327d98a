"""
When the average hides the story
================================

Boosted trees predict hourly bike rentals in Washington, from the UCI Bike Sharing data
(Fanaee-T and Gama, 2013, CC BY 4.0). They come from OpenML, unless the environment
variable ``BIKE_DATA`` holds the path of UCI's ``hour.csv``.
"""

# %%
import os

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import fetch_openml
from sklearn.ensemble import HistGradientBoostingRegressor

from sklearn_ale import ALEDisplay, ale_decomposition, ale_report

if path := os.environ.get("BIKE_DATA"):
    bikes = pd.read_csv(path)
    X, y = bikes.loc[:, "season":"windspeed"].drop(columns="atemp"), bikes["cnt"]
else:
    X, y = fetch_openml("Bike_Sharing_Demand", version=2, return_X_y=True)
    X = X.drop(columns="feel_temp").rename(columns={"hour": "hr"})
y = y.rename("rentals")
model = HistGradientBoostingRegressor(max_iter=200, random_state=0).fit(X, y)

# %%
# A flat curve is not an idle feature
# -----------------------------------
# On average a working day has as many rentals as any other. Its total importance is
# among the largest all the same.
curves = ale_decomposition(model, X)
curves.plot_importances()
plt.show()

# %%
# Let the model say where its effects differ
# ------------------------------------------
# Working days have two commuter peaks, and other days one hump at midday.
ALEDisplay.from_estimator(model, X, ["hr", "temp"], by="auto", y=y)
plt.show()

# %%
# A readable model that predicts
# ------------------------------
regional = ale_decomposition(model, X, by="auto")
print(f"r2 of the curves: {curves.r2:.2f}; with regions: {regional.r2:.2f}")
regional.regions

# %%
# All of it on one page
# ---------------------
ale_report(model, X, y, title="Hourly bike rentals", max_features=4)
