"""Fit a few free vectors on a given number grid, and drop the features that do not pay."""
