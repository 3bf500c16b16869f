"""The head of a one-against-one SVM, as LIBSVM and scikit-learn train it."""

from __future__ import annotations

import numpy as np

from slimsvm.model.c_arrays import CArray
from slimsvm.model.decision import RuleKind, Ties
from slimsvm.model.heads.base import Head


class VotesHead(Head):
    """One score for each pair of classes, which is a vote for one of the two."""

    kind = RuleKind.VOTES

    @property
    def _template(self) -> str:
        if self.rule.ties is Ties.CONFIDENCE:
            return "heads/votes_break_ties.c.jinja"
        return "heads/votes.c.jinja"

    def _arrays(self) -> tuple[CArray, ...]:
        class_sizes = CArray(
            "class_sizes",
            np.asarray(self.rule.vectors_per_class),
            "Vectors are sorted by class. Each has one weight against every other class.",
        )
        return class_sizes, CArray("weights", self.weights), CArray("bias", self.bias)
