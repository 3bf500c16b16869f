"""Kernels, input maps, decision rules, both model types, and the model file."""
