"""Training wheel models."""
