"""The steady rule: a cell with few rows borrows the nearest others.

`borrowing` is the outline. `precision` tells whether an estimate is noisy enough to
need it. `windows` finds the rows for a curve, `neighbours` for a pair, and `hubs` for
many levels. `guard` averages them, and keeps the widest window that can be trusted.
"""
