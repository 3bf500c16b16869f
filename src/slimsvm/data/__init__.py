"""Files to a Dataset, and honest splits of it."""
