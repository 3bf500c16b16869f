"""Threads, Dask, SIMD, caches, and the safe writing of files and folders."""
