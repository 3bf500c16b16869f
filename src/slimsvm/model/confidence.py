"""From the scores to how often such an answer is right, in per cent."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.c_arrays import CArray
from slimsvm.model.decision import DecisionRule
from slimsvm.model.fields import check_integer, freeze_integers
from slimsvm.model.heads.base import Head
from slimsvm.model.part import CFragment, Part
from slimsvm.runtime.arrays import Ints

CERTAIN = 100
_MOST_SHIFT = 62
_MOST_STEPS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Confidence(Part):
    """The stage after the head. Its fragment's macro `functions` defines NAME_confidence.

    Parameters
    ----------
    rule : The head's.
    """

    rule: DecisionRule

    def fits(self, head: Head) -> bool:
        """Whether it can follow this head."""
        return self.rule.is_same_as(head.rule)

    @abstractmethod
    def __call__(self, scores: Ints, classes: Ints) -> Ints:
        """[row] from 0 to 100, for `scores` [row, score] and the `classes` [row] that they gave."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LeadConfidence(Confidence):
    """table[lead / 2^shift], where the lead is the winner's over its nearest rival.

    Parameters
    ----------
    shift : The bits of a lead that one step of the table spans.
    table : [1 or class, step]. The last step serves all larger leads.
    """

    shift: int
    table: Ints

    def __post_init__(self) -> None:
        check_integer(self, "shift", 0, _MOST_SHIFT)
        freeze_integers(self, "table", (None, None), 0, CERTAIN)
        rows, steps = self.table.shape
        if rows not in (1, self.rule.classes) or not 2 <= steps <= _MOST_STEPS:
            raise InputError("the table of confidences has the wrong shape")

    def fits(self, head: Head) -> bool:
        """Its shift must also be within the width of the head's scores."""
        return super().fits(head) and self.shift < head.score_type.bits

    def __call__(self, scores: Ints, classes: Ints) -> Ints:
        """[row] from 0 to 100, for `scores` [row, score] and the `classes` [row] that they gave."""
        steps = np.minimum(self.rule.leads(scores, classes) >> self.shift, self.table.shape[1] - 1)
        return np.asarray(self.table[classes if len(self.table) > 1 else 0, steps])

    @property
    def fragment(self) -> CFragment:
        """The table."""
        comment = "In per cent, by the winner's lead."
        if len(self.table) > 1:
            comment += " A row for each class."
        return CFragment("confidence/lead.c.jinja", (CArray("confidences", self.table, comment),))

    @property
    def multiplications(self) -> int:
        """None."""
        return 0
