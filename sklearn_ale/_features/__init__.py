"""Features as users mean them. Knows nothing of grids or of models.

A `Feature` reads its values from rows, and writes moved ones back. A plain column is
the base class, and every other kind is one subclass: numbers held as text, a set of
`dummies`, or one of a timestamp's `cycles`. The `Catalog` finds them by name.
"""
