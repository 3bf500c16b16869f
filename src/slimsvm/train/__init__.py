"""Dual solvers, paths along C or nu, the grid, and epsilon-constrained selection."""
