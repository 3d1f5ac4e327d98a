"""One pass over the rows, in batches and in parallel. Knows nothing of what is
computed.

A caller lists tasks, each a term and a *reducer*. For every batch, the `Scanner`
predicts each term once and hands the result, a `Moved`, to all of that term's
reducers. They return sums, which are added up over the batches, so no row outlives
its batch.
"""
