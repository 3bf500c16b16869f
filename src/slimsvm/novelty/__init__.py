"""Fit a few vectors that cover normal rows, and tell them from made-up strange ones."""
