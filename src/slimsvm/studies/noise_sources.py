"""The sources of noise that the studies sweep, each from mild to harsh."""

from __future__ import annotations

from dataclasses import replace
from enum import StrEnum

import numpy as np

from slimsvm.data.noise import Noise, SignalLevels
from slimsvm.errors import InputError, option
from slimsvm.model.kernel_model import KernelModel

DEFAULT_MARGIN = 2.0
"""Points of accuracy that noise may cost."""


class NoiseSource(StrEnum):
    """What spoils an answer. Each value names the unit of the source's levels."""

    GAUSSIAN = "snr_db"
    """Added to the readings. The SNR is each feature's variance over the noise's."""
    ADC = "adc_bits"
    """Each feature's training range is cut into 2^bits steps."""
    COEFFICIENTS = "coefficient_bits"
    """The model's weights are rounded."""
    SENSOR = "sensor_noise_times"
    """Multiples of the noise that the user gives."""

    @property
    def levels(self) -> tuple[float, ...]:
        """Those that a sweep tries, from mild to harsh."""
        return _LEVELS[self]

    def noise(self, signal: SignalLevels, level: float) -> Noise:
        """The noise at a level, for the two sources that a signal alone defines."""
        return signal.noise(snr=level) if self is NoiseSource.GAUSSIAN else signal.noise(bits=level)


_LEVELS: dict[NoiseSource, tuple[float, ...]] = {
    NoiseSource.GAUSSIAN: (40, 30, 25, 20, 15, 10, 5, 0),
    NoiseSource.ADC: (10, 8, 6, 5, 4, 3, 2, 1),
    NoiseSource.COEFFICIENTS: (16, 12, 10, 8, 6, 5, 4, 3, 2),
    NoiseSource.SENSOR: (0.25, 0.5, 1, 2, 4, 8),
}


def check_margin(margin: float) -> None:
    """Raise InputError unless this is a loss in points of accuracy."""
    if not 0 <= margin <= 100:
        name = option("margin", flag="--max-loss")
        raise InputError(f"{name} must be 0 to 100 points, not {margin}")


def with_coarse_weights(model: KernelModel, bits: float) -> KernelModel:
    """Weights rounded to signed codes that just cover the largest. The bias stays exact.

    A design's factors and heights differ in their units, so each kind has its own largest.
    """
    largest_weight = np.abs(model.weights).max(axis=None if model.rule.adds_up else 0)
    largest_code = 2 ** (bits - 1) - 1
    step = np.where(largest_weight > 0, largest_weight, 1.0) / largest_code
    return replace(model, weights=np.rint(model.weights / step) * step)
