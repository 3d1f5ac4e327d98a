"""The steady rule: move rows to further values that they could plausibly have had.

`borrowing` is the outline. `lenders` picks the rows, `differences` predicts their
moves, and `graph` solves those by least squares. The moves depend on the axis:

- `ranks` has those along an order, as far as `plausibility` and `roughness` warrant;
- `unordered` has those among levels;
- `days` has those on a `timeline`, and `phases` keeps a timestamp's parts apart;
- `neighbours` has those for a pair's cells, and `margins` takes out its two curves.

`shrinkage` weighs a result against the published estimate.
"""
