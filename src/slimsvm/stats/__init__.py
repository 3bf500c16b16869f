"""Intervals, tests and fitted laws."""
