"""From integer scores to each class's merit: the logit, or the height, of its calibration curve.

templates/confidence/merits.c.jinja is the C. All constants follow from the real-valued curves by
exactly rounded arithmetic, so a model's file need not hold them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.model.c_arrays import CArray
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.odds import POINT_BITS, UNIT, Lines, shift_to_fit, towards_zero
from slimsvm.model.probabilities import SQUASH, Isotonic, Sigmoids, Softmax
from slimsvm.runtime.arrays import Ints

_KNOT_BITS = 30
_HEIGHT_BITS = 30
_MARGIN_BITS = 24
"""Summed scores are shifted until a real score of 1 has at most so many bits."""
_ROUNDINGS = 4
"""In units, what a merit may lose beside the roundings that grow with the classes or the knots."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Knots:
    """Isotonic curves of values / 2^shift. Differences of knots and of heights stay within 2^31.

    Parameters
    ----------
    knots, heights : [knot] of one curve after another.
    starts : [curve + 1] where each starts, and the last one ends.
    full : The height of a probability of 1.
    """

    shift: int
    knots: Ints
    heights: Ints
    starts: Ints
    full: int

    @classmethod
    def of(cls, source: Isotonic, value_unit: float) -> Knots:
        """For values in units of `value_unit`."""
        with np.errstate(over="ignore"):
            knots = np.concatenate([curve.knots for curve in source.curves]) / value_unit
        shift = shift_to_fit(float(np.abs(knots).max()), _KNOT_BITS)
        knots = np.clip(knots / 2.0**shift, -(2**_KNOT_BITS), 2**_KNOT_BITS)
        # Adding their ranks keeps unequal heights unequal, so no new ties arise between classes.
        real_heights = np.concatenate([curve.heights for curve in source.curves])
        levels = np.unique(np.r_[0, real_heights, 1])
        ranks = np.searchsorted(levels, real_heights)
        return cls(
            shift=shift,
            knots=np.rint(knots).astype(np.int64),
            heights=np.rint(real_heights * 2**_HEIGHT_BITS).astype(np.int64) + ranks,
            starts=np.cumsum([0, *(len(curve.knots) for curve in source.curves)]),
            full=2**_HEIGHT_BITS + len(levels) - 1,
        )

    def __call__(self, values: Ints) -> Ints:
        """[row, curve] heights, for `values` [row, curve]."""
        values = towards_zero(values, self.shift)
        columns = []
        for own, start, end in zip(values.T, self.starts[:-1], self.starts[1:], strict=True):
            knots, heights = self.knots[start:end], self.heights[start:end]
            at = np.searchsorted(knots[1:], own, side="right")
            after = np.minimum(at + 1, len(knots) - 1)
            past = np.clip(own, knots[0], knots[-1]) - knots[at]
            width = np.maximum(knots[after] - knots[at], 1)
            columns.append(heights[at] + (heights[after] - heights[at]) * past // width)
        return np.column_stack(columns)

    @property
    def tables(self) -> tuple[CArray, ...]:
        """What its C reads."""
        return (
            CArray("knot_starts", self.starts, "The isotonic curves, one after another."),
            CArray("knots", self.knots),
            CArray("knot_heights", self.heights),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Merits:
    """The likeliest class has the largest. Of two classes, only the second has one.

    Parameters
    ----------
    rule : The head's, which has bounded the sums of a class's scores.
    source : The real-valued curves.
    score_unit : What a score of 1 is in the source's units.
    """

    rule: DecisionRule
    source: Softmax | Sigmoids | Isotonic
    score_unit: float
    vote = SQUASH * UNIT
    """What one is worth, so that summed scores add less than UNIT."""

    @property
    def by_votes(self) -> bool:
        """Whether a class's value is made of votes, and is not simply its score."""
        return self.rule.kind is RuleKind.VOTES

    @property
    def count(self) -> int:
        """How many a row has."""
        return 1 if self.rule.is_by_sign else self.rule.classes

    @property
    def sum_shift(self) -> int:
        """That of summed scores."""
        return shift_to_fit(1 / self.score_unit, _MARGIN_BITS)

    @property
    def margin(self) -> int:
        """A real score of 1, after that shift."""
        return max(1, round(min(1 / self.score_unit / 2**self.sum_shift, 2**_MARGIN_BITS)))

    @property
    def _value_unit(self) -> float:
        return 1 / self.vote if self.by_votes else self.score_unit

    @cached_property
    def curves(self) -> Lines | Knots:
        """From class values to merits."""
        match self.source:
            case Isotonic():
                return Knots.of(self.source, self._value_unit)
            case Sigmoids(slopes=slopes, intercepts=intercepts):
                return Lines.of(slopes, intercepts, self._value_unit)
            case Softmax(sharpness=sharpness):
                slopes = np.full(self.count, sharpness)
                return Lines.of(slopes, np.zeros(self.count), self._value_unit)

    @property
    def is_isotonic(self) -> bool:
        """Whether they are heights, and not logits."""
        return isinstance(self.source, Isotonic)

    @property
    def roundings(self) -> tuple[float, float]:
        """In real units, how far rounding may move a class's value, and then its curve's height."""
        curves = self.curves
        steps = _ROUNDINGS * 2**curves.shift * self._value_unit
        squashing = 1 / self.margin if self.by_votes else 0
        ranks = len(curves.knots) / 2**_HEIGHT_BITS if isinstance(curves, Knots) else 0
        return steps + squashing, ranks + (self.count + _ROUNDINGS) / UNIT

    def __call__(self, scores: Ints) -> Ints:
        """[row, curve] for `scores` [row, score]."""
        if not self.by_votes:
            return self.curves(scores)
        sums = self.rule.class_sums(scores, scores)
        sizes = np.abs(sums) >> self.sum_shift
        # s / (s + 1) is 1 - 1 / (s + 1), which no s can overflow.
        squashed = UNIT - (self.margin << POINT_BITS) // (sizes + self.margin)
        votes = self.rule.votes(scores >= 0, scores < 0).astype(np.int64)
        return self.curves(votes * self.vote + np.sign(sums) * squashed)
