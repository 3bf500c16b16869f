"""Comparing two classifiers: tests, intervals, and what may be claimed from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy import special

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.stats.accuracy import standard_error

ALPHA = 0.05
"""The chance of a false alarm that a test or an interval allows."""
_NO_VARIANCE = 1e-20
"""Less is the rounding of a constant table."""


def in_points(margin: float) -> str:
    """A margin of accuracy in words: "1 point" or "0.5 points"."""
    unit = "point" if margin == 1 else "points"
    return f"{margin:g} {unit}"


class Verdict(StrEnum):
    """Where the whole interval of a loss lies, if it does not hold the margin."""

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
        """From fractions. No end lies past 100 points either way."""
        ends = np.clip([mean, mean - half_width, mean + half_width], -1, 1)
        return cls(*(100 * ends).tolist())

    def verdict(self, margin: float) -> Verdict:
        """Against a margin in points. A loss that is merely not significant is undecided."""
        if self.high <= margin:
            return Verdict.WITHIN
        return Verdict.BEYOND if self.low > margin else Verdict.UNDECIDED


class Significance(NamedTuple):
    """What a hypothesis test says of two conditions."""

    p: float
    loss: Loss
    classic_p: float
    """From the test as it was published, where ours differs."""


def paired_loss(
    differences: Floats,
    rows: Ints,
    units: Ints,
    *,
    alpha: float = ALPHA,
    more_variance: float = 0.0,
    weights: Floats | None = None,
) -> Loss:
    """The mean of differences in error on the same rows, which may each be tested many times.

    One made-up row lost and one gained keep the interval open when few rows change (Bonett and
    Price, 2012).

    Parameters
    ----------
    differences : [test] 1 where only the second condition errs, -1 where only the first does.
    rows : [test] which row of the data each test is of.
    units : [row of the data] its independent group.
    alpha : The chance that the interval misses.
    more_variance : The mean's variance from causes other than the rows.
    weights : [test] By default, all alike.
    """
    if weights is None:
        weights = np.ones(len(rows))
    mean = float(np.average(differences, weights=weights))
    distinct_rows, row_of_test = np.unique(rows, return_inverse=True)
    _, row_units = np.unique(units[distinct_rows], return_inverse=True)
    count = int(row_units.max()) + 1
    if count < 2:
        return Loss.around(mean, np.inf)

    row_weights = np.bincount(row_of_test, weights)
    row_means = np.bincount(row_of_test, weights * differences) / row_weights
    # The two made-up rows have the mean weight, and each is a unit of its own.
    error = standard_error(
        values=np.r_[row_means, 1, -1],
        weights=np.r_[row_weights, row_weights.mean(), row_weights.mean()],
        units=np.r_[row_units, count, count + 1],
    )
    # The made-up rows must not dilute the small-sample correction for few groups.
    variance = error**2 * count * (count + 1) / (count - 1) / (count + 2) + more_variance
    return Loss.around(mean, special.stdtrit(count - 1, 1 - alpha / 2) * np.sqrt(variance))


def _fair_coin_chances(tosses: int) -> Floats:
    """[heads] the binomial distribution, through logarithms so that many tosses do not overflow."""
    heads = np.arange(tosses + 1)
    log_ways = -np.log(tosses + 1) - special.betaln(heads + 1, tosses - heads + 1)
    return np.asarray(np.exp(log_ways - tosses * np.log(2)))


def mcnemar(differences: Ints, units: Ints) -> float:
    """The exact two-sided p-value that two classifiers are equally good on one set of test rows.

    Under the null hypothesis each unit's sum is as likely to have the other sign. With one row in
    a unit, that is McNemar's binomial test.

    Parameters
    ----------
    differences : [row] -1, 0 or 1, as for `paired_loss`.
    units : [row] its independent group.
    """
    sums = np.bincount(units, differences).astype(np.intp)
    sizes, counts = np.unique(np.abs(sums[sums != 0]), return_counts=True)
    chances = np.ones(1)  # of each total of the positive sums, among the units taken so far
    for size, count in zip(sizes, counts, strict=True):
        of_this_size = np.zeros(size * count + 1)
        of_this_size[::size] = _fair_coin_chances(count)
        chances = np.convolve(chances, of_this_size)
    lost = sums[sums > 0].sum()
    gained = -sums[sums < 0].sum()
    one_tail = float(chances[: min(lost, gained) + 1].sum())
    return min(1.0, 2 * one_tail)


def five_by_two(differences: Floats, alpha: float = ALPHA) -> Significance:
    """The 5x2cv test, from differences in error rate as [repetition, half].

    Dietterich's t, which gives `classic_p`, is the first difference over the standard error of
    one. On a hundred rows or fewer, that raises up to twice the false alarms that it should. The
    mean of all ten over the same standard error does not, and needs no assumption about how much
    the overlapping halves gain by averaging.
    """
    repetitions = len(differences)
    mean = float(differences.mean())
    spread = np.sqrt(differences.var(axis=1, ddof=1).mean())
    if spread == 0:  # nothing to judge a difference by
        return Significance(p=1.0, loss=Loss.around(mean, np.inf), classic_p=1.0)

    def p_value(difference: float) -> float:
        return float(2 * special.stdtr(repetitions, -abs(difference) / spread))

    half_width = special.stdtrit(repetitions, 1 - alpha / 2) * spread
    return Significance(
        p=p_value(mean), loss=Loss.around(mean, half_width), classic_p=p_value(differences[0, 0])
    )


def holm(p_values: Sequence[float]) -> Floats:
    """P-values, in the same order, that hold the chance of any false alarm among them all."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    stepped = np.maximum.accumulate(np.take(p_values, order) * tests_left)
    return np.asarray(np.minimum(stepped, 1)[np.argsort(order)])


def variance_shares(table: Floats) -> Floats:
    """Each axis's share of a full factorial table's sum of squares, then the interactions'."""
    centred = table - table.mean()
    total = np.mean(centred**2)
    if total < _NO_VARIANCE:
        return np.zeros(table.ndim + 1)
    shares = []
    for axis in range(table.ndim):
        others = tuple(other for other in range(table.ndim) if other != axis)
        shares.append(np.mean(centred.mean(axis=others) ** 2) / total)
    interactions = max(0.0, 1 - sum(shares))
    return np.array([*shares, interactions])


@dataclass(frozen=True)
class Tolerance:
    """What losses at ever harsher levels allow one to claim.

    Levels are tested in that fixed order, and the first that is not shown to be within the margin
    ends the claim. So the claim needs no correction for the number of levels.
    """

    holds_to: float | None
    """The harshest level up to which all are shown to be within the margin."""
    fails_at: float | None
    """The mildest level shown to be beyond the margin."""
    undecided: tuple[float, ...]
    """The levels between the two."""

    @classmethod
    def of(cls, levels: Sequence[float], losses: Sequence[Loss], margin: float) -> Tolerance:
        """From one loss for each level, from mild to harsh, and a margin in points."""
        verdicts = [loss.verdict(margin) for loss in losses]
        doubts = (place for place, verdict in enumerate(verdicts) if verdict is not Verdict.WITHIN)
        failures = (place for place, verdict in enumerate(verdicts) if verdict is Verdict.BEYOND)
        first_doubt = next(doubts, len(levels))
        first_failure = next(failures, len(levels))
        return cls(
            holds_to=levels[first_doubt - 1] if first_doubt > 0 else None,
            fails_at=levels[first_failure] if first_failure < len(levels) else None,
            undecided=tuple(levels[first_doubt:first_failure]),
        )
