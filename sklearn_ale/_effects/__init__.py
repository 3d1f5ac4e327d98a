"""From local effects to curves, surfaces and bands. Knows no models and no frames."""
