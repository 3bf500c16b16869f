"""The choice of a model, from training rows only."""
