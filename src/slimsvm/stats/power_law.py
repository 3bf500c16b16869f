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
TYPICAL_RATE = 0.6
RATE_SPREAD = 0.45
"""A log-normal prior: theory gives rates from 1/2 to 1, and hard problems fall short of them."""
RATES = np.geomspace(0.1, 2.5, 60)
FLOOR_SHARES = np.linspace(0, 1, 201)
"""Of the error at the largest size. All are equally likely beforehand."""
PARAMETERS = 3
MISFIT = 0.02
"""The share by which a true curve strays from the law, and far more at the small sizes."""
FAR = 1000
"""A target that needs more than so many times the largest size counts as unattainable."""
_LEAST_VARIANCE = 1e-10
"""Keeps the weight of a size without errors finite."""
_LEAST_GAP = 1e-300
"""Between a target and the floor. A target below the floor then needs endless rows."""


@dataclass(frozen=True)
class Estimate:
    """A median, and the ends of its 90% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Floats) -> Estimate:
        """From equally likely draws, which may be infinite."""
        shares = [0.5, (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
        return cls(*np.quantile(draws, shares, method="nearest").tolist())


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """The fitted law. Each array is [draw] from the posterior, and errors are fractions."""

    largest: int
    """The most training rows that were measured."""
    floor: Floats
    excess: Floats
    rate: Floats

    def _errors(self, rows: float) -> Floats:
        return np.minimum(self.floor + self.excess * (rows / self.largest) ** -self.rate, 1.0)

    def error_at(self, rows: float) -> Estimate:
        """The mean error of SVMs trained on so many rows."""
        return Estimate.of(self._errors(rows))

    def gain(self, rows: float, more_rows: float) -> Estimate:
        """How far the error falls when training grows from `rows` to `more_rows`."""
        return Estimate.of(self._errors(rows) - self._errors(more_rows))

    def rows_for(self, error: float) -> Estimate:
        """The training rows that give this error. Infinite past FAR times the largest size."""
        with np.errstate(divide="ignore", over="ignore"):
            times = (self.excess / np.maximum(error - self.floor, _LEAST_GAP)) ** (1 / self.rate)
        rows = np.ceil(times * self.largest).clip(1)
        return Estimate.of(np.where(times > FAR, np.inf, rows))


def fit_power_law(sizes: Ints, errors: Floats, doubts: Floats, shared_doubt: float) -> PowerLaw:
    """The posterior of the law, given a learning curve.

    Parameters
    ----------
    sizes : [size] training rows, from the fewest.
    errors : [size] mean test errors, as fractions.
    doubts : [size] their own standard errors.
    shared_doubt : The standard error of the last error which comes from the luck of the data set,
        and so moves the whole curve.
    """
    random = np.random.default_rng(0)
    octaves = np.log2(sizes[-1] / sizes)
    variances = doubts**2 + (MISFIT * (1 + octaves**3) * errors) ** 2 + _LEAST_VARIANCE

    # Given the floor's share and the rate, the law is linear in the error at the largest size,
    # its level. So each point of their grid has a weighted least-squares fit.
    share, rate = (axis.ravel() for axis in np.meshgrid(FLOOR_SHARES, RATES, indexing="ij"))
    shapes = share[:, None] + (1 - share[:, None]) * 2 ** (rate[:, None] * octaves)  # [point, size]
    precision = (shapes**2 / variances).sum(axis=1)
    level = (shapes * errors / variances).sum(axis=1) / precision
    misfit = ((level[:, None] * shapes - errors) ** 2 / variances).sum(axis=1)

    # A curve that no such law fits well is trusted that much less.
    degrees_of_freedom = max(len(sizes) - PARAMETERS, 1)
    inflation = max(1.0, misfit.min() / degrees_of_freedom)
    surprise = misfit / inflation + (np.log(rate / TYPICAL_RATE) / RATE_SPREAD) ** 2
    chances = np.exp((surprise.min() - surprise) / 2)
    drawn = random.choice(len(chances), DRAWS, p=chances / chances.sum())

    # Luck is symmetric in the square root of a count of errors, which also keeps errors positive.
    doubt = np.sqrt(inflation / precision[drawn] + shared_doubt**2 + (MISFIT * errors[-1]) ** 2)
    root = np.sqrt(level[drawn])
    luck = random.standard_normal(DRAWS) * doubt / (2 * np.sqrt(root**2 + doubt / 4))
    last_error = (root + luck) ** 2
    return PowerLaw(
        largest=int(sizes[-1]),
        floor=last_error * share[drawn],
        excess=last_error * (1 - share[drawn]),
        rate=rate[drawn],
    )
