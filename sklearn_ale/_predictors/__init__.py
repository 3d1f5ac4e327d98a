"""Predict rows at their stops. Knows nothing of what the predictions are for.

Every `Predictor` gives the same numbers. `opaque` builds the moved rows and calls the
model. `additive` and `trees` use the model's structure to redo only what a move
changes. An `Encoding` in front of any of them does the same for a pipeline's steps.
`trees` hands `variants` of the rows to the `kernel`. A `composite` has one of them for
each member of a wrapper or an ensemble. `choose` picks the fastest, and `check`
compares it with the model before it is trusted.
"""
