"""LIBSVM's probabilities: a sigmoid for each pair of classes, coupled into one distribution.

With r_ij the chance that class i beats class j, the probabilities p minimise the loss, the sum over
the pairs of (r_ji p_i - r_ij p_j)^2. LIBSVM starts from equal ones, moves each in turn, and stops
well short of the minimum. So both forms here take its steps, and stop where it does.

For class t, let diagonal = sum of r_jt^2, and cross = sum of r_jt r_tj p_j. Half the loss's
gradient is diagonal p_t - cross, and at the minimum that equals the loss. A step sets p_t to make
it so, and then scales all to a sum of 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimsvm.model.confidence import Confidence
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.odds import POINT_BITS, SERIES, UNIT, Lines, chance, per_cent
from slimsvm.model.part import CFragment
from slimsvm.model.probabilities import Probabilities, Sigmoids
from slimsvm.runtime.arrays import Floats, Ints

_LEAST_CHANCE = 1e-7
_TOLERANCE = 0.005
"""Over the number of classes, how near each gradient must come to the loss."""
_SWEEPS = 100
"""The most, unless there are more classes. These three are LIBSVM's."""


def _by_class(for_first: NDArray[Any], for_second: NDArray[Any], classes: int) -> NDArray[Any]:
    """Each side's chances [row, pair] to [row, winner, loser], with zeros on the diagonal."""
    first, second = np.triu_indices(classes, 1)
    wins = np.zeros((len(for_first), classes, classes), for_first.dtype)
    wins[:, first, second] = for_first
    wins[:, second, first] = for_second
    return wins


@dataclass(frozen=True, eq=False)
class Coupled(Probabilities):
    """In double precision.

    Parameters
    ----------
    pairs : From each pair's score to the chance of its first class.
    """

    pairs: Sigmoids

    def fits(self, rule: DecisionRule) -> bool:
        """Whether the rule has a score for each pair."""
        is_by_pairs = rule.kind in (RuleKind.SIGN, RuleKind.VOTES)
        return is_by_pairs and self.pairs.count == rule.score_count

    def __call__(self, rule: DecisionRule, scores: Floats) -> Floats:
        """[row, class] for `scores` [row, score]."""
        classes = rule.classes
        chances = np.clip(self.pairs.heights(scores), _LEAST_CHANCE, 1 - _LEAST_CHANCE)
        wins = _by_class(chances, 1 - chances, classes)
        diagonals = (wins**2).sum(axis=1)
        products = wins * wins.transpose(0, 2, 1)
        result = np.full((len(scores), classes), 1 / classes)

        def gradients(rows: Ints) -> tuple[Floats, Floats]:
            p = result[rows]
            halves = diagonals[rows] * p - np.einsum("rtj,rj->rt", products[rows], p)
            return halves, np.maximum((halves * p).sum(axis=1), 0)

        rows = np.arange(len(scores))
        for _ in range(max(_SWEEPS, classes)):
            halves, loss = gradients(rows)
            rows = rows[np.abs(halves - loss[:, None]).max(axis=1) >= _TOLERANCE / classes]
            if not len(rows):
                break
            for own in range(classes):
                _, loss = gradients(rows)
                cross = (products[rows, own] * result[rows]).sum(axis=1)
                result[rows, own] = (loss + cross) / diagonals[rows, own]
                result[rows] /= result[rows].sum(axis=1, keepdims=True)
        return result


class _Sums(NamedTuple):
    """[row] each, over one class's pairs. None passes the number of classes."""

    diagonal: Ints
    cross: Ints
    loss: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class CoupledConfidence(Confidence):
    """In fixed point, where probabilities add up to at most UNIT.

    Sums have `sum_bits` fraction bits, and at most 256 terms, so they stay within 2^38. A step's
    scale times the other classes' probabilities stays within 2^40, and no product passes 2^60.

    Parameters
    ----------
    source : What it computes.
    score_unit : What a score of 1 is in the source's units.
    """

    source: Coupled
    score_unit: float
    sum_bits: ClassVar[int] = 30
    product_shift: ClassVar[int] = 2 * POINT_BITS - sum_bits

    @cached_property
    def lines(self) -> Lines:
        """From each pair's score to its logit."""
        return Lines.of(self.source.pairs.slopes, self.source.pairs.intercepts, self.score_unit)

    @property
    def sweeps(self) -> int:
        """The most that it makes over the classes."""
        return max(_SWEEPS, self.rule.classes)

    @property
    def tolerance(self) -> int:
        """It stops once every gradient is nearer than this to the loss."""
        return round(_TOLERANCE / self.rule.classes * (1 << self.sum_bits))

    def _sums(self, wins: Ints, p: Ints, own: int) -> _Sums:
        lost = wins[:, :, own]
        theirs = wins[:, own] * p >> POINT_BITS
        gaps = (lost * p[:, own, None] >> POINT_BITS) - theirs
        terms = lost * lost, lost * theirs, gaps * gaps
        return _Sums(*(each.sum(axis=1) >> self.product_shift for each in terms))

    def _step(self, wins: Ints, p: Ints, own: int, loss: Ints) -> Ints:
        """Move one class in `p` [row, class], and return the new loss [row]."""
        before = self._sums(wins, p, own)
        p[:, own] = 0
        others = p.sum(axis=1)
        # Scaling the others, and not dividing by the diagonal, serves a class that never loses.
        total = loss + before.cross + (before.diagonal * others >> POINT_BITS) + 1
        scale = (before.diagonal << POINT_BITS) // total
        p[:] = p * scale[:, None] >> POINT_BITS
        p[:, own] = UNIT - p.sum(axis=1)
        # The other pairs' loss grows with the square of the scale. Only rounding passes this bound.
        most = self.rule.classes * others * others >> self.product_shift
        rest = np.clip(loss - before.loss, 0, most)
        rest = (rest * scale >> POINT_BITS) * scale >> POINT_BITS
        return np.asarray(rest + self._sums(wins, p, own).loss)

    def __call__(self, scores: Ints, classes: Ints) -> Ints:
        """[row] from 0 to 100, for `scores` [row, score] and the `classes` [row] that they gave."""
        count = self.rule.classes
        chances = chance(self.lines(scores))
        wins = _by_class(chances, UNIT - chances, count)
        result = np.full((len(scores), count), UNIT // count, np.int64)
        rows = np.arange(len(scores))
        for _ in range(self.sweeps):
            p = result[rows]
            by_class = [self._sums(wins, p, own) for own in range(count)]
            diagonals, crosses, losses = np.stack(by_class, axis=2)
            loss = losses.sum(axis=1) >> 1
            halves = (diagonals * p >> POINT_BITS) - crosses
            is_open = np.abs(halves - loss[:, None]).max(axis=1) >= self.tolerance
            if not is_open.any():
                break
            rows, wins, p, loss = (each[is_open] for each in (rows, wins, p, loss))
            for own in range(count):
                loss = self._step(wins, p, own, loss)
            result[rows] = p
        return per_cent(result[np.arange(len(scores)), classes], UNIT)

    @property
    def fragment(self) -> CFragment:
        """The pairs' lines, and the series."""
        return CFragment("confidence/coupled.c.jinja", (*self.lines.tables, SERIES))

    @property
    def multiplications(self) -> int:
        """Those of the pairs' sigmoids. The sweeps' depend on the row."""
        return self.rule.score_count * (1 + 2 * SERIES.values.size)
