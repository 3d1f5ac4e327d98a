"""From local effects to curves, surfaces and their errors. Knows no model's insides.

`tally` is the reducer: it turns a batch into sums per bin. From their total,
`accumulation` averages each cell, accumulates and centres. The index tables in `cells`
let this one algorithm serve numbers and levels, alone or in pairs. `importance` says
how large an effect is, and `jackknife` how uncertain. The `steady` rule improves noisy
estimates with further predictions.
"""
