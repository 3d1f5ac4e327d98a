"""Wire the stages together. Every entry point goes through `study` and `explain`."""
