"""Whether the chip, which takes readings as float32, can see what the training rows show."""

from __future__ import annotations

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.errors import InputError, option

MOST_ROUNDING = 0.05
"""Of a feature's spread: noise at 26 dB."""
_ROWS = 5000


def check_float32(data: Dataset) -> None:
    """Refuse a feature whose changes are lost in rounding, as those on a large offset are."""
    X = np.ma.masked_invalid(data.X[:: 1 + len(data) // _ROWS])
    spread = X.std(axis=0).filled(0)
    rounding = (X - X.astype(np.float32)).std(axis=0).filled(0)
    varies = (X.max(axis=0) > X.min(axis=0)).filled(False)
    for feature in np.flatnonzero(varies & (rounding > MOST_ROUNDING * spread))[:1]:
        centre = X[:, feature].mean()
        step = np.spacing(np.float32(abs(centre)))
        raise InputError(
            f"column {data.schema.features[feature]!r} varies by about {spread[feature]:.2g} "
            f"around {centre:.9g}, where float32, which the chip takes, has steps of {step:.2g}. "
            "Subtract an offset from it, here and on the chip, or leave it out with "
            f"{option('ignore')}"
        )
