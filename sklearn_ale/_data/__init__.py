"""The user's rows, whatever holds them. Knows nothing of models or of ALE.

A `Table` wraps an array, a sparse matrix or a data frame. It reads a `Column` as plain
NumPy, and it makes edited copies of rows in the user's own container for the model.
A `Sample` is the rows of a table that count, with their weights. A batch is a small
sample. `sampling` draws subsamples, and splits rows into blocks for the jackknife.
"""
