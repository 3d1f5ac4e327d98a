"""What a fitted model can tell us. Knows nothing of grids or of accumulation.

All that is particular to one library is in its `Adapter`, a module of `libraries`.
`walk` is the only way through pipelines, searches and ensembles. The other modules ask
those two a question each: what to predict (`outputs`, `response`), whether ALE can move
its rows (`independence`), which columns matter and how (`lineage`, `roles`), and how to
fit again (`cloning`). An adapter can also read its model into a `structure` that we
evaluate faster.
"""
