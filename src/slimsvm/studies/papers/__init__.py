"""The two papers' own experiments, with their protocols."""
