"""Whether the chip, which takes readings as float32, can see what the training rows show."""

from __future__ import annotations

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError, option

MOST_ROUNDING = 0.05
"""Of a feature's spread: noise at 26 dB."""
_ROWS = 5000
FEWEST_STEPS = 6
"""Of float32 in a channel's spread, which is about as much rounding."""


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


def check_float32_samples(recordings: Recordings) -> None:
    """The same for recordings, whose samples have been rounded already."""
    signal = recordings.signal
    steps = np.spacing(np.maximum(-signal.low, signal.high).astype(np.float32))
    coarse = (signal.spread > 0) & (signal.spread < FEWEST_STEPS * steps)
    for channel in np.flatnonzero(coarse)[:1]:
        raise InputError(
            f"channel {recordings.channels[channel]!r} varies by about "
            f"{signal.spread[channel]:.2g} around {signal.high[channel]:.9g}, where float32, which "
            f"the chip takes, has steps of {steps[channel]:.2g}. Subtract an offset from it, here "
            f"and on the chip, or leave it out with {option('ignore')}"
        )
