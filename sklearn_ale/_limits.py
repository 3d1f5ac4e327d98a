"""Sizes past which a call is refused before it allocates. The manual lists them."""

MAX_GRID_VALUES = 100_000
MAX_LEVELS = 5_000
MAX_PAIR_CELLS = 1_100_000
MAX_PAIR_CELLS_WITH_BAND = 20_000
MAX_PAIR_CELLS_OF_GROUPS = 5_000_000
MAX_PAIRS = 20_000
MAX_GROUPS = 100
MAX_PANELS = 200
# Not refused: interactions are looked for among the first so many features.
MAX_SEARCHED_FEATURES = 1_000
# Grid values of all effects, times groups, classes and refits.
MAX_RESULT_VALUES = 100_000_000
# Squares of local effects are summed, and must not overflow.
MAX_PREDICTION = 1e140


def check_limit(size: int, limit: int, what: str, remedy: str) -> None:
    """Raise if `size` is above `limit`. `what` has a ``{}`` for the size."""
    if size > limit:
        head, _, tail = what.rpartition("{}")
        raise ValueError(f"{head}{size:,}{tail}; the limit is {limit:,}. {remedy}")
