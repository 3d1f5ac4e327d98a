"""Predict rows with features moved to grid values. Knows nothing of accumulation."""
