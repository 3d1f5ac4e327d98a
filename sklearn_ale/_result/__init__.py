"""A finished effect. Knows nothing of how it was computed.

Inside the package a result is an `Effect`, which can evaluate itself anywhere. Users
get and store a Bunch of plain values instead. `bunch` converts both ways, and is the
only module that knows the keys.
"""
