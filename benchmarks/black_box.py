"""Brute force on a single-threaded black box, against a plain loop."""

from common import correlated, duration, plain_loop, seconds, write_table
from sklearn.ensemble import RandomForestRegressor

from sklearn_ale import accumulated_local_effects, ale_decomposition


def row(label, forest, X, features):
    def ours(n_jobs):
        options = {"grid_resolution": 101, "rule": "aleplot", "n_jobs": n_jobs}
        if len(features) == 1:
            return seconds(
                lambda: accumulated_local_effects(
                    forest.predict, X, features, **options
                )
            )
        return seconds(
            lambda: ale_decomposition(forest.predict, X, features, **options), budget=8
        )

    loop = seconds(lambda: plain_loop(forest.predict, X, features), budget=8)
    one, two = ours(1), ours(2)
    return {
        "Workload": label,
        "Plain loop": duration(loop),
        "One worker / plain loop": f"{one / loop:.2f}",
        "Speed-up with two workers": f"{one / two:.2f}x",
    }


if __name__ == "__main__":
    X, y = correlated(100_000, 10)
    forest = RandomForestRegressor(40, min_samples_leaf=5, random_state=0).fit(
        X[:5000], y[:5000]
    )
    rows = [
        row("One feature", forest, X, [0]),
        row("Ten features", forest, X, list(range(10))),
    ]
    write_table("black_box", rows)
