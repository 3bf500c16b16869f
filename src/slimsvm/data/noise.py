"""What a sensor does to a reading: Gaussian noise, then an ADC."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Floats

MOST_BITS = 32
LOWEST_SNR = -40


def check_levels(snr: float | None, bits: float | None) -> None:
    """Refuse an SNR, in dB, or an ADC's width that makes no sense."""
    if snr is not None and not LOWEST_SNR <= snr < np.inf:
        raise InputError(
            f"{option('snr')} must be a number of decibels from {LOWEST_SNR}, not {snr}"
        )
    if bits is not None and bits not in range(1, MOST_BITS + 1):
        raise InputError(
            f"{option('adc_bits')} must be a whole number from 1 to {MOST_BITS}, not {bits:g}"
        )


@dataclass(frozen=True, eq=False)
class Noise:
    """Each array has an entry for every feature, in raw units."""

    deviation: Floats
    low: Floats
    high: Floats
    step: Floats
    """The ADC's, or 0 for none. It spans low to high, and reports the middle of each step."""

    def __call__(self, X: Floats, random: np.random.Generator) -> Floats:
        """Readings X, [row, feature], with one draw of the noise."""
        if self.deviation.any():
            X = X + self.deviation * random.standard_normal(X.shape)
        if self.step.any():
            step = np.where(self.step > 0, self.step, 1.0)
            top = np.rint((self.high - self.low) / step) - 1
            code = np.clip(np.floor((X - self.low) / step), 0, top)
            X = np.where(self.step > 0, self.low + (code + 0.5) * step, X)
        return X


@dataclass(frozen=True, eq=False)
class SignalLevels:
    """Each feature's spread and range, to which levels of noise refer."""

    spread: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, X: Floats) -> SignalLevels:
        """That of readings X, [row, feature]. Missing ones do not count."""
        readings = np.ma.masked_invalid(X)
        figures = readings.std(axis=0), readings.min(axis=0), readings.max(axis=0)
        return cls(*(figure.filled(0.0) for figure in figures))

    def noise(
        self,
        snr: float | None = None,
        bits: Floats | float | None = None,
        deviation: Floats | float = 0.0,
    ) -> Noise:
        """`snr` is in dB. Infinitely many bits stand for no ADC."""
        by_snr = self.spread * (0.0 if snr is None else 10 ** (-snr / 20))
        step = (self.high - self.low) / 2.0 ** (np.inf if bits is None else bits)
        return Noise(np.hypot(by_snr, deviation), self.low, self.high, step)
