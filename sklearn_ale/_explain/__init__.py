"""The steps that the public functions are made of. Knows nothing of drawing.

A `Study` checks one call and builds its grids. `estimates` scans the rows, `borrowing`
scans again where that left an estimate noisy, and `effects` finishes them. `folds`,
`refits` and `compare` add to effects, and `fit` measures how much of the model they
reproduce.
"""
