"""From local effects to curves, surfaces and bands. Knows no models and no frames.

`tally` is the reducer: it turns a batch into sums per bin. From their total, an
`Estimate` averages each cell, accumulates and centres. `spread` and `bands` then tell
how large and how certain it is. The index tables in `cells` let this one algorithm
serve numbers and levels, alone or in pairs. `noise` says whether an estimate needs
windows, and `steady` which of them to trust. `margins` takes a band from `bands` or
from the `jackknife`. `paths` and `splits` work on a few `rows` whose local effects were
kept.
"""
