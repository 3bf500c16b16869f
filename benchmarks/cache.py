"""Keeping the results of slow steps between runs."""

import pickle


def cached(path, compute):
    """What `compute()` gave when the file at `path` was first missing."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())
