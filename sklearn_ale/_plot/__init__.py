"""Draw results. Only `drawing` and the modules below it import matplotlib on import."""
