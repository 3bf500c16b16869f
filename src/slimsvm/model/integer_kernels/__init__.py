"""The kernels of an integer model, one a file. Each owns its vectors."""
