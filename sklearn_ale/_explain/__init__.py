"""Plan, scan, finish: the part of a call that every effect goes through.

A `Study` checks the `options`, and learns what the model makes of each column. A `Plan`
adds the grids. `scanning` predicts the moved rows and sums them up, `pairs` picks the
strongest pairs from those sums, and `finishing` turns them into effects. All three
stages are frozen, and nothing here knows of the analyses that build on them.
"""
