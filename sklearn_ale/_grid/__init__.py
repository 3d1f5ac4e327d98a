"""From a column to an axis, and where rows lie on it. Knows nothing of models.

`builder` gives each feature an `Axis`, with grid values from `edges` for numbers and
from `levels` and `similarity` for categories. Placing rows on an axis tells each
row's bin, and its *stops*: the grid points at which it has to be predicted. Under the
steady rule, timestamps get the axis in `clock`.
"""
