"""Choosing the window and the features of recordings."""
