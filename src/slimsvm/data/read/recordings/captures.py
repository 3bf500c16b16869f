"""What every format that holds whole captures is read into."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from slimsvm.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Capture:
    """One unbroken recording of one class."""

    samples: np.typing.NDArray[np.number]
    """[sample, channel]"""
    place: str
    """Its file and perhaps its line, for messages."""
    label: str | None = None
    """If the file states it."""
    channels: tuple[str, ...] | None = None
    rate: float | None = None
    coding: str = "numbers"
    """Captures that differ in this differ in scale."""
    sources: dict[str, str] = field(default_factory=dict)
    """What other columns say of where it comes from."""


def without_padding(samples: Floats) -> Floats:
    """Without the missing samples that fill a short capture up to the others' length."""
    present = np.flatnonzero(~np.isnan(samples).all(axis=1))
    return samples[: present[-1] + 1 if len(present) else 0]
