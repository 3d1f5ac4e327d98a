"""What the user brings: data, features, options and the model. Knows nothing of ALE."""
