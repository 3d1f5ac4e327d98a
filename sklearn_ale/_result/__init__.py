"""A finished effect. Knows nothing of how it was computed.

There is one type, the `ALEResult` that users get and store. Functions read it: `lookup`
evaluates it anywhere, `surrogate` adds effects up to a model, and `tidy` makes tables.
`bands` turns errors of any kind into limits.
"""
