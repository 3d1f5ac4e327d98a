"""How close the default grid comes to the best fixed size.

The truth is the model's own effect on 400,000 fresh rows and a fine grid. The error is
the root mean square difference over the feature distribution, pooled over features and
over samples of each size.
"""

import warnings

import numpy as np
from common import correlated, write_table
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from sklearn_ale import ale_decomposition

MODELS = {
    "net": MLPRegressor(
        hidden_layer_sizes=30, solver="lbfgs", alpha=1.0, random_state=0
    ),
    "forest": RandomForestRegressor(30, min_samples_leaf=5, random_state=0),
    "boosting": HistGradientBoostingRegressor(random_state=0),
}
STUDIES = {
    "grid_curves": ([0, 1, 2, 3], 2000, [5, 10, 20, 30, 50, 100, 200, 400, 800]),
    "grid_pairs": ([(0, 1), (1, 2)], 150, [3, 5, 7, 10, 14, 20, 30, 45, 70]),
}
SAMPLES = 12


def effects_at(points, model, X, features, n_intervals):
    resolution = n_intervals if n_intervals == "auto" else n_intervals + 1
    options = {"grid_resolution": resolution, "rule": "aleplot", "n_jobs": 2}
    result = ale_decomposition(model, X, features, **options)
    return result.transform(points), len(next(iter(result.effects.values())).counts)


def study(name, model, n_rows, features, fine, sizes):
    population = correlated(400_000, 4, seed=1)[0]
    points = population[:5000]
    truth = effects_at(points, model, population, features, fine)[0]
    samples = [correlated(n_rows, 4, seed)[0] for seed in range(2, 2 + SAMPLES)]
    errors = {}
    for size in [*sizes, "auto"]:
        runs = [effects_at(points, model, X, features, size) for X in samples]
        errors[size] = np.sqrt(np.mean([(values - truth) ** 2 for values, _ in runs]))
    best = min(sizes, key=errors.get)
    print(
        name, n_rows, {size: round(float(error), 4) for size, error in errors.items()}
    )
    return {
        "Model": name,
        "Rows": f"{n_rows:,}",
        "Auto size": runs[0][1],
        "Error": f"{errors['auto']:.4f}",
        "Best fixed size": best,
        "Auto / best": f"{errors['auto'] / errors[best]:.2f}",
        "Auto / 20 intervals": f"{errors['auto'] / errors[20]:.2f}",
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    tables = {table: [] for table in STUDIES}
    for name, model in MODELS.items():
        for n_rows in (200, 1000, 10_000):
            model.fit(*correlated(n_rows, 4))
            for table, settings in STUDIES.items():
                tables[table].append(study(name, model, n_rows, *settings))
    for table, rows in tables.items():
        write_table(table, rows)
