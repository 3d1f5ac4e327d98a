"""One module per library, named as it is imported, with an `Adapter` in `ADAPTER`."""
