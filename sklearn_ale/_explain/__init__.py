"""The steps that the public functions are made of. Knows nothing of drawing.

A `Study` checks one call and builds its grids. `effects` scans the rows and estimates
each effect. `folds`, `refits` and `compare` add to effects, and `fit` measures how much
of the model they reproduce.
"""
