"""The head of a shrunken design."""

from __future__ import annotations

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.c_arrays import CArray
from slimsvm.model.decision import RuleKind
from slimsvm.model.heads.base import Head
from slimsvm.model.part import CFragment
from slimsvm.model.weighing import ExponentValues
from slimsvm.runtime.arrays import Ints


class StrongestHead(Head):
    """A class's score is the largest value among its own vectors, plus its bias.

    The kernel has weighted the values already, so `weights` has no columns.
    """

    kind = RuleKind.STRONGEST

    def _freeze_weights(self) -> None:
        weights = np.asarray(self.weights)
        if not isinstance(self.inputs, ExponentValues) or weights.shape[1:] != (0,):
            raise InputError("the head for the strongest vector takes exponents, and no weights")
        object.__setattr__(self, "weights", weights.astype(np.int64))

    @property
    def ends(self) -> Ints:
        """[class] how many vectors belong to it and to earlier classes."""
        assert self.rule.vectors_per_class is not None
        return np.cumsum(self.rule.vectors_per_class)

    @property
    def has_one_vector_each(self) -> bool:
        """Whether a vector's position is its class."""
        return len(self.weights) == self.rule.classes

    @property
    def _template(self) -> str:
        return "heads/strongest.c.jinja"

    def _arrays(self) -> tuple[CArray, ...]:
        """Two classes have their one end and their one bias as constants."""
        if self.rule.is_by_sign:
            return ()
        arrays = []
        if not self.has_one_vector_each:
            arrays.append(CArray("ends", self.ends, "Where each class's vectors end."))
        if self.bias.any():
            arrays.append(CArray("bias", self.bias))
        return tuple(arrays)

    @property
    def fragment(self) -> CFragment:
        """Its tables, though it has no weights."""
        return CFragment(self._template, self._arrays())
