"""The steps that the public functions are made of. Knows nothing of drawing.

`steps.explain` is the outline. A `Study` checks one call, learns the `kinds` of its
columns and builds the grids. `estimates` scans the rows, `borrowing` scans again where
that left an estimate noisy, and `effects` finishes them. `regions` and `totals` look at
a few rows more closely. `folds`, `refits`, `compare` and `observed` add to effects, and
`fit` measures how much of the model they reproduce.
"""
