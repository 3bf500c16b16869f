"""The experiments and their statistics."""
