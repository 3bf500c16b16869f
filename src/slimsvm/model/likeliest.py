"""The rule of a calibrated classifier whose likeliest class need not be its SVM's own answer."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError
from slimsvm.model.decision import UNCERTAIN, DecisionRule
from slimsvm.model.heads.base import Head
from slimsvm.model.heads.largest import LargestHead
from slimsvm.model.heads.votes import VotesHead
from slimsvm.model.merits import Merits
from slimsvm.model.part import CFragment
from slimsvm.model.probabilities import Isotonic, Sigmoids, class_values
from slimsvm.runtime.arrays import Floats, Ints

_DOUBLE_SLACK = 1e-9
"""Covers the rounding of a class's value, and of its curve."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LikeliestRule(DecisionRule):
    """Scores are weighed as by `kind`, and the class with the highest curve wins.

    A tie goes to the earliest class.

    Parameters
    ----------
    curves : One for each of three classes or more.
    merits : In an integer model, their integer form, which then decides.
    """

    curves: Sigmoids | Isotonic
    merits: Merits | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        has_curves = isinstance(self.curves, Sigmoids | Isotonic)
        if self.is_by_sign or not (has_curves and self.curves.fits(self)):
            raise InputError("the calibration curves do not go with the rule for classes")

    @classmethod
    def over(cls, rule: DecisionRule, curves: Sigmoids | Isotonic) -> LikeliestRule:
        """With the scores of that `rule`."""
        return cls(rule.kind, rule.classes, rule.vectors_per_class, rule.ties, curves=curves)

    def decide(self, scores: NDArray[Any]) -> Ints:
        """`scores` [row, score] to class indices [row]."""
        if self.merits:
            return np.asarray(self.merits(scores).argmax(axis=1))
        return np.asarray(self.curves(self, scores.astype(np.float64)).argmax(axis=1))

    def margins(self, scores: NDArray[Any]) -> NDArray[Any]:
        """[row, class] the SVM's, but the likeliest class changes places with the SVM's leader."""
        margins = super().margins(scores)
        rows = np.arange(len(scores))[:, None]
        places = np.column_stack([margins.argmax(axis=1), self.decide(scores)])
        margins[rows, places] = margins[rows, places[:, ::-1]]
        return margins

    def certain(self, low: Floats, high: Floats) -> Ints:
        """[row] the class that all scores from `low` to `high` [row, score] give, or UNCERTAIN.

        They are in the source's units, even in an integer model. There the answer holds for the
        real curves and the integer ones alike.
        """
        bounded = np.asarray((np.isfinite(low) & np.isfinite(high)).all(axis=1))
        low, high = (np.where(bounded[:, None], end, 0).astype(np.float64) for end in (low, high))
        value_slack, height_slack = self.merits.roundings if self.merits else (0, 0)
        value_slack += _DOUBLE_SLACK
        height_slack += _DOUBLE_SLACK
        ends = (
            self.curves.heights(class_values(self, low, high) - value_slack),
            self.curves.heights(class_values(self, high, low) + value_slack),
        )
        worst, best = np.minimum(*ends), np.maximum(*ends)
        leader = worst.argmax(axis=1)
        at_leader = np.arange(len(worst))[:, None], leader[:, None]
        is_beaten = best + 2 * height_slack < worst[at_leader]
        if isinstance(self.curves, Isotonic):  # on level stretches, a tie is exact
            is_level = worst == best
            is_beaten |= is_level & is_level[at_leader] & (best == worst[at_leader])
        is_beaten[at_leader] = True
        return np.where(bounded & is_beaten.all(axis=1), leader, UNCERTAIN)


class _LikeliestHead(Head):
    """It adds up the scores as the head that it is mixed with, and decides by the merits."""

    rule: LikeliestRule

    @property
    def merits(self) -> Merits:
        assert self.rule.merits
        return self.rule.merits

    @property
    def sums_template(self) -> str:
        return super().fragment.template

    @property
    def fragment(self) -> CFragment:
        tables = *super().fragment.tables, *self.merits.curves.tables
        return CFragment("confidence/likeliest.c.jinja", tables)


class _LikeliestOfVotes(_LikeliestHead, VotesHead):
    """For an SVC."""


class _LikeliestOfLargest(_LikeliestHead, LargestHead):
    """For a LinearSVC."""


def deciding_in_integers(head: Head, score_unit: float) -> Head:
    """The head, with its rule's curves in integers if it has any.

    `score_unit` is what a score of 1 is in the source's units.
    """
    rule = head.rule
    if not isinstance(rule, LikeliestRule):
        return head
    merits = Merits(rule=rule, source=rule.curves, score_unit=score_unit)
    values = {field.name: getattr(head, field.name) for field in fields(head)}
    values["rule"] = replace(rule, merits=merits)
    return _LikeliestOfVotes(**values) if merits.by_votes else _LikeliestOfLargest(**values)
