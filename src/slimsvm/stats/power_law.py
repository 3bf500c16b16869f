"""error(rows) = floor + excess (rows / largest)^-rate, and how far a measured curve fixes it.

A few noisy sizes cannot tell a high floor with a fast rate from a low floor with a slow one. So the
fit is a posterior over all three, held as a weighted grid and then as equally likely draws.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints

CONFIDENCE = 0.9
DRAWS = 4000
TYPICAL_RATE, RATE_SPREAD = 0.6, 0.45
"""A log-normal prior: theory gives rates from 1/2 to 1, and hard problems fall short of them."""
MISFIT = 0.02
"""The share by which a true curve strays from the law, and far more at the small sizes."""
FAR = 1000
"""A target that needs more than so many times the largest size counts as out of reach."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Floats) -> Estimate:
        shares = [0.5, (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
        return cls(*np.quantile(draws, shares, method="nearest").tolist())


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """The arrays are draws from the posterior."""

    largest: int
    floor: Floats
    excess: Floats
    rate: Floats

    def _errors(self, rows: float) -> Floats:
        return np.minimum(self.floor + self.excess * (rows / self.largest) ** -self.rate, 1.0)

    def error_at(self, rows: float) -> Estimate:
        """The mean error of SVMs trained on so many rows."""
        return Estimate.of(self._errors(rows))

    def gain(self, rows: float, more_rows: float) -> Estimate:
        return Estimate.of(self._errors(rows) - self._errors(more_rows))

    def rows_for(self, error: float) -> Estimate:
        """Infinite where the error is out of reach."""
        with np.errstate(divide="ignore", over="ignore"):
            times = (self.excess / np.maximum(error - self.floor, 1e-300)) ** (1 / self.rate)
        return Estimate.of(np.where(times > FAR, np.inf, np.ceil(times * self.largest).clip(1)))


def fit_power_law(sizes: Ints, errors: Floats, doubts: Floats, shared_doubt: float) -> PowerLaw:
    """`doubts` are the errors' own standard errors. `shared_doubt` is that of the last error which
    comes from the luck of the data set, and so moves the whole curve."""
    random, octaves = np.random.default_rng(0), np.log2(sizes[-1] / sizes)
    variances = doubts**2 + (MISFIT * (1 + octaves**3) * errors) ** 2 + 1e-10
    share, rate = (
        axis.ravel()
        for axis in np.meshgrid(np.linspace(0, 1, 201), np.geomspace(0.1, 2.5, 60), indexing="ij")
    )
    # Given the floor's share and the rate, the law is linear in the error at the largest size.
    shapes = share[:, None] + (1 - share[:, None]) * 2 ** (rate[:, None] * octaves)
    precision = (shapes**2 / variances).sum(axis=1)
    level = (shapes * errors / variances).sum(axis=1) / precision
    misfit = ((level[:, None] * shapes - errors) ** 2 / variances).sum(axis=1)
    # A curve that no such law fits well is trusted that much less.
    inflation = max(1.0, misfit.min() / max(len(sizes) - 3, 1))
    surprise = misfit / inflation + (np.log(rate / TYPICAL_RATE) / RATE_SPREAD) ** 2
    chances = np.exp((surprise.min() - surprise) / 2)
    drawn = random.choice(len(chances), DRAWS, p=chances / chances.sum())
    doubt = np.sqrt(inflation / precision[drawn] + shared_doubt**2 + (MISFIT * errors[-1]) ** 2)
    # Luck is symmetric in the square root of a count of errors, which also keeps errors positive.
    root = np.sqrt(level[drawn])
    last = (root + random.standard_normal(DRAWS) * doubt / (2 * np.sqrt(root**2 + doubt / 4))) ** 2
    return PowerLaw(int(sizes[-1]), last * share[drawn], last * (1 - share[drawn]), rate[drawn])
