"""What the features of a front end cost on the chip."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from slimsvm.model.front.features import Feature
from slimsvm.model.front.signals import Signal, in_order
from slimsvm.model.prices import Prices

FEATURE_BYTES = 20
"""Of a feature's entries in the front end's and the classifier's tables."""
ACCUMULATOR_INSTRUCTIONS = 3.5
INSTRUCTION_BYTES = 2.5
RUNNING_BYTES = 4
"""What an instruction on every sample is worth in flash, on top of the flash that it takes."""


def prices_of(features: Sequence[Feature]) -> Prices:
    """The parts are the signals, and an accumulator for each statistic of one."""
    parts: dict[object, float] = {}
    needed = []
    for feature in features:
        own: dict[object, float] = {
            signal: _price(signal.instructions, signal) for signal in in_order([feature.signal])
        }
        own[feature.signal, feature.statistic] = _price(ACCUMULATOR_INSTRUCTIONS, feature.signal)
        parts |= own
        needed.append(own)
    places = {part: at for at, part in enumerate(parts)}
    needs = np.zeros((len(features), len(parts)), bool)
    for row, own in zip(needs, needed, strict=True):
        row[[places[part] for part in own]] = True
    return Prices(FEATURE_BYTES, needs, np.array(list(parts.values()), np.float64))


def _price(instructions: float, signal: Signal) -> float:
    return instructions * (INSTRUCTION_BYTES + RUNNING_BYTES / signal.stride)
