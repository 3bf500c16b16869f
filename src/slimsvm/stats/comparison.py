"""Comparing two classifiers: tests, intervals, and what may be claimed from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import special

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.stats.accuracy import standard_error

ALPHA = 0.05


class Verdict(StrEnum):
    WITHIN = "within the margin"
    BEYOND = "beyond the margin"
    UNDECIDED = "too scarce to tell"


@dataclass(frozen=True)
class Loss:
    """Points of error that the second of two conditions adds, with an interval."""

    points: float
    low: float
    high: float

    @classmethod
    def around(cls, mean: float, half_width: float) -> Loss:
        ends = np.clip([mean, mean - half_width, mean + half_width], -1, 1)
        return cls(*(100 * ends).tolist())

    def verdict(self, margin: float) -> Verdict:
        """A loss that is merely not significant is undecided."""
        if self.high <= margin:
            return Verdict.WITHIN
        return Verdict.BEYOND if self.low > margin else Verdict.UNDECIDED


def paired_loss(
    differences: Floats,
    rows: Ints,
    units: Ints,
    alpha: float = ALPHA,
    more_variance: float = 0.0,
    weights: Floats | None = None,
) -> Loss:
    """The mean of differences in error on the same rows, which may each be tested many times.

    `units` numbers the independent group of every row of the data. One made-up row lost and one
    gained keep the interval open when few rows change (Bonett and Price, 2012).
    """
    weights = np.ones(len(rows)) if weights is None else weights
    distinct, place = np.unique(rows, return_inverse=True)
    times = np.bincount(place, weights)
    own = np.unique(units[distinct], return_inverse=True)[1]
    count, mean = int(own.max()) + 1, float(np.average(differences, weights=weights))
    if count < 2:
        return Loss.around(mean, np.inf)
    error = standard_error(
        np.r_[np.bincount(place, weights * differences) / times, 1, -1],
        np.r_[times, times.mean(), times.mean()],
        np.r_[own, count, count + 1],
    )
    # The made-up rows must not dilute the small-sample correction for few groups.
    variance = error**2 * count * (count + 1) / (count - 1) / (count + 2) + more_variance
    return Loss.around(mean, special.stdtrit(count - 1, 1 - alpha / 2) * np.sqrt(variance))


def mcnemar(differences: Ints, units: Ints) -> float:
    """The exact two-sided p-value, for differences of -1, 0 or 1 on one set of test rows.

    Under the null hypothesis each unit's sum is as likely to have the other sign. With one row in
    a unit, that is McNemar's binomial test.
    """
    sums = np.bincount(units, differences).astype(np.intp)
    chances = np.ones(1)
    for size, count in zip(*np.unique(np.abs(sums[sums != 0]), return_counts=True), strict=True):
        heads = np.arange(count + 1)
        ways = -np.log(count + 1) - special.betaln(heads + 1, count - heads + 1)
        binomial = np.zeros(size * count + 1)
        binomial[::size] = np.exp(ways - count * np.log(2))
        chances = np.convolve(chances, binomial)
    lesser = min(sums[sums > 0].sum(), -sums[sums < 0].sum())
    return min(1.0, 2 * float(chances[: lesser + 1].sum()))


def five_by_two(differences: Floats, alpha: float = ALPHA) -> tuple[float, Loss, float]:
    """From [repetition, half] differences in error rate: p, the loss, and Dietterich's own p.

    His t is the first difference over the standard error of one. On a hundred rows or fewer, that
    raises up to twice the false alarms that it should. The mean of all ten over the same standard
    error does not, and needs no assumption about how much the overlapping halves gain by averaging.
    """
    repetitions, mean = len(differences), float(differences.mean())
    spread = np.sqrt(differences.var(axis=1, ddof=1).mean())
    if spread == 0:  # nothing to judge a difference by
        return 1.0, Loss.around(mean, np.inf), 1.0
    p, classic = 2 * special.stdtr(repetitions, -np.abs([mean, differences[0, 0]]) / spread)
    half_width = special.stdtrit(repetitions, 1 - alpha / 2) * spread
    return float(p), Loss.around(mean, half_width), float(classic)


def holm(p_values: Sequence[float]) -> Floats:
    """P-values that hold the chance of any false alarm among them all."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(stepped, 1)[np.argsort(order)])


def variance_shares(table: Floats) -> Floats:
    """Each axis's share of a full factorial table's sum of squares, then the interactions'."""
    centred = table - table.mean()
    total = np.mean(centred**2)
    if total < 1e-20:
        return np.zeros(table.ndim + 1)
    axes = set(range(table.ndim))
    shares = [np.mean(centred.mean(axis=tuple(axes - {own})) ** 2) / total for own in sorted(axes)]
    return np.array([*shares, max(0.0, 1 - sum(shares))])


@dataclass(frozen=True)
class Tolerance:
    """From losses at ever harsher levels.

    Levels are tested in that fixed order, and the first that is not shown to be within the margin
    ends the claim. So the claim needs no correction for the number of levels.
    """

    holds_to: float | None
    fails_at: float | None
    """The mildest level shown to be beyond the margin."""
    undecided: tuple[float, ...]
    """The levels between the two."""

    @classmethod
    def of(cls, levels: Sequence[float], losses: Sequence[Loss], margin: float) -> Tolerance:
        verdicts = [loss.verdict(margin) for loss in losses]
        held = next((n for n, v in enumerate(verdicts) if v is not Verdict.WITHIN), len(levels))
        failed = [*verdicts, Verdict.BEYOND].index(Verdict.BEYOND)
        return cls(
            levels[held - 1] if held else None,
            levels[failed] if failed < len(levels) else None,
            tuple(levels[held:failed]),
        )
