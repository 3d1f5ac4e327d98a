"""How often the 95% band for the sampling of rows holds the known truth.

With x1 uniform, x2 = x1 + noise and a level that depends on x1, the model is
``x1 * x2 + shift[level] * x2``. The truth on a sample's grid comes from a closed form
for x1, and from two million rows for the others.
"""

import numpy as np
import pandas as pd
from common import write_table

from sklearn_ale import accumulated_local_effects as ale

SHIFT = np.array([0.0, 1.0, -1.0, 2.0, 0.5])
EDGES = {"x1": np.linspace(0, 1, 5), "x2": [-3, 0.2, 0.5, 0.8, 4], "level": range(5)}
REPEATS = 1000


def model(X):
    return (X["x1"] + SHIFT[X["level"]]) * X["x2"]


def draw(n_rows, rng):
    x1 = rng.random(n_rows)
    level = (5 * x1 + rng.normal(0, 2, n_rows)).clip(0, 4.5).astype(int)
    return pd.DataFrame(
        {"x1": x1, "x2": x1 + rng.normal(0, 0.5, n_rows), "level": level}
    )


def coverage(features, n_rows, weighted):
    rng, hits = np.random.default_rng(0), []
    options = {
        "categorical_features": ["level"],
        "custom_values": None if features == "x1" else EDGES,
    }
    truth = ale(model, draw(2_000_000, rng), features, **options).average
    for _ in range(REPEATS):
        weights = rng.exponential(size=n_rows) if weighted else None
        result = ale(
            model,
            draw(n_rows, rng),
            features,
            sample_weight=weights,
            confidence_level=0.95,
            **options,
        )
        if features == "x1":  # the mean slope at x1 is x1
            truth = result.grid_values[0] ** 2 / 2 - 1 / 6
        hits.append(np.mean((result.lower <= truth) & (truth <= result.upper)))
    return f"{np.mean(hits):.1%}"


if __name__ == "__main__":
    effects = {
        "numeric, default grid": "x1",
        "categorical": "level",
        "numeric pair": ("x1", "x2"),
        "mixed pair": ("level", "x2"),
    }
    cases = {
        "300 rows": (300, False),
        "3,000 rows": (3000, False),
        "3,000 weighted rows": (3000, True),
    }
    rows = [
        {
            "Effect": name,
            **{label: coverage(features, *case) for label, case in cases.items()},
        }
        for name, features in effects.items()
    ]
    write_table("coverage", rows)
