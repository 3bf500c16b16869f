"""The experiments: an SVM's grid, and the bits, noise and rows that it needs."""
