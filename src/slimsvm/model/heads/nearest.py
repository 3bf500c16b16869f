"""The head of a one-class model."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.c_arrays import CArray
from slimsvm.model.decision import RuleKind
from slimsvm.model.heads.base import Head
from slimsvm.model.weighing import WholeValues


class NearestHead(Head):
    """One score: the least of the weighted distances, less a threshold."""

    kind = RuleKind.NEAREST

    @cached_property
    def largest_score(self) -> int:
        """Bounds every weighted distance, and the score."""
        if not isinstance(self.inputs, WholeValues) or self.weights.min() < 1:
            raise InputError("a one-class head needs distances, and weights above zero")
        return self.inputs.largest * int(self.weights.max()) + int(np.abs(self.bias).max())

    @property
    def _template(self) -> str:
        return "heads/nearest.c.jinja"

    def _arrays(self) -> tuple[CArray, ...]:
        return (CArray("weights", self.weights, "The narrower a vector's cluster, the larger."),)
