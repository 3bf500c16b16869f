"""An imported model's probability of the class that it answers, in integers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.confidence import Confidence
from slimsvm.model.coupling import Coupled, CoupledConfidence
from slimsvm.model.decision import DecisionRule
from slimsvm.model.likeliest import LikeliestRule
from slimsvm.model.merits import Knots, Merits
from slimsvm.model.odds import SERIES, chance, odds, per_cent
from slimsvm.model.part import CFragment
from slimsvm.model.probabilities import Isotonic, Probabilities, Sigmoids, Softmax
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveConfidence(Confidence):
    """The answer's part of all the classes' shares, each of which is within 2^31.

    Parameters
    ----------
    merits : What the shares are made from.
    """

    merits: Merits

    @property
    def is_softmax(self) -> bool:
        """Whether a share is the exponential of its logit, and not the sigmoid."""
        return isinstance(self.merits.source, Softmax)

    def _shares(self, merits: Ints) -> Ints:
        """[row, class], of which some are positive in each row."""
        curves = self.merits.curves
        if isinstance(curves, Knots):
            if self.rule.is_by_sign:
                return np.hstack([curves.full - merits, merits])
            return np.where(merits.any(axis=1, keepdims=True), merits, 1)
        if self.rule.is_by_sign:
            merits = np.hstack([-merits, merits])
        top = merits.max(axis=1, keepdims=True)
        return odds(top - merits) if self.is_softmax else chance(merits, np.minimum(top, 0))

    def __call__(self, scores: Ints, classes: Ints) -> Ints:
        """[row] from 0 to 100, for `scores` [row, score] and the `classes` [row] that they gave."""
        shares = self._shares(self.merits(scores))
        return per_cent(shares[np.arange(len(scores)), classes], shares.sum(axis=1))

    @property
    def fragment(self) -> CFragment:
        """The curves, unless the head has them to decide by, and the series for logits."""
        curves = () if isinstance(self.rule, LikeliestRule) else self.merits.curves.tables
        series = () if self.merits.is_isotonic else (SERIES,)
        return CFragment("confidence/curves.c.jinja", (*curves, *series))

    @property
    def multiplications(self) -> int:
        """At most: one for each curve, and two series for each class."""
        return self.merits.count + 2 * self.rule.classes * SERIES.values.size


def confidence_of(
    probabilities: Probabilities | None, rule: DecisionRule, score_unit: float
) -> Confidence:
    """A source's `probabilities` in integers, after a head with that `rule`.

    `score_unit` is what a score of 1 is in the source's units.
    """
    match probabilities:
        case Coupled():
            return CoupledConfidence(rule=rule, source=probabilities, score_unit=score_unit)
        case Softmax() | Sigmoids() | Isotonic():
            merits = Merits(rule=rule, source=probabilities, score_unit=score_unit)
            return CurveConfidence(rule=rule, merits=merits)
    raise InputError("the confidence needs a source with probabilities")
