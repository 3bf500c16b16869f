"""Thresholds that new rows will pass at a wanted rate, from out-of-fold values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from slimsvm.runtime.arrays import Floats, Ints

ASSURANCE = 0.9
"""The chance with which a limit on a rate is kept."""
RANK_ASSURANCE = 0.95
"""More is asked of the rows, since the final model is none of the folds' and differs a little."""
GROUP_ASSURANCE = 0.7
"""A rate on average needs a little margin too: a bad group costs more than a good one saves."""
TAIL_SHARE, FEWEST_TAIL_VALUES = 0.1, 5
"""The largest values, from which the tail beyond them all is estimated."""
FEWEST_GROUP_ROWS = 5
"""Groups of fewer rows, on average, show no tail of their own."""


@dataclass(frozen=True, eq=False)
class HeldValues:
    """What models that had not seen them said of some rows.

    Parameters
    ----------
    values : [value]
    rows : How many distinct rows they come from. Repeated folds give each several values.
    groups : [value] its group or block, if rows depend on each other.
    """

    values: Floats
    rows: int
    groups: Ints | None = None

    def passed_by(self, share: float) -> float:
        """The threshold that this `share` of new rows will pass, on average."""
        # A new row is as likely to fall in any of the gaps that the known ones leave.
        passing = share * (self.rows + 1)
        return self._passed_by_known(passing) + self._group_margin(share, GROUP_ASSURANCE)

    def passed_by_at_most(self, share: float) -> float:
        """A threshold that no more than this `share` of new rows will pass, with ASSURANCE."""
        # The k-th largest of n values is passed by a share that follows Beta(k, n + 1 - k).
        ranks = np.arange(1, self.rows + 1)
        kept = special.betainc(ranks, self.rows + 1 - ranks, share) >= RANK_ASSURANCE
        return self._passed_by_known(max(1, kept.sum())) + self._group_margin(share, ASSURANCE)

    def _passed_by_known(self, rank: float) -> float:
        """The value of this rank, from 1 for the largest. Past that, tails are exponential."""
        if rank >= 1:
            level = max(0, 1 - rank / (self.rows + 1))
            return float(np.quantile(self.values, level, method="weibull"))
        share = min(max(TAIL_SHARE, FEWEST_TAIL_VALUES / self.rows), 1)
        start = np.quantile(self.values, 1 - share)
        mean_excess = np.mean(self.values[self.values >= start] - start)
        return self._passed_by_known(1) - float(mean_excess * np.log(rank))

    def _group_margin(self, share: float, chance: float) -> float:
        """For the doubt about where the tails of new groups lie, from how the known ones differ."""
        if self.groups is None:
            return 0.0
        numbers = np.unique(self.groups)
        count = len(numbers)
        if count < 2 or self.rows < FEWEST_GROUP_ROWS * count:
            return 0.0
        tails = [np.quantile(self.values[self.groups == each], 1 - share) for each in numbers]
        return float(special.stdtrit(count - 1, chance) * np.std(tails, ddof=1) / np.sqrt(count))


def least_assured_share(rows: int) -> float:
    """The lowest limit on a rate that so many independent rows can show to be kept."""
    return float(1 - (1 - ASSURANCE) ** (1 / max(rows, 1)))


def area_under_curve(usual: Floats, strange: Floats) -> float:
    """The chance that one of the `strange` values is above a `usual` one. A tie counts half."""
    ranked = np.sort(usual)
    below = np.searchsorted(ranked, strange, "left") + np.searchsorted(ranked, strange, "right")
    return float(below.mean() / (2 * len(ranked)))
