"""What every head does: kernel values to scores, which its rule turns into a class."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError
from slimsvm.model.c_arrays import CArray, CType
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.fields import check_integer, freeze_integers, signed_range
from slimsvm.model.part import EXACT_IN_DOUBLES, SUM_LIMIT, CFragment, Part, check_sums
from slimsvm.model.weighing import ExponentValues, KernelValues, ScoreValues
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Head(Part):
    """scores = the weighted sums of the kernel's values, plus the bias.

    Parameters
    ----------
    inputs : The kernel's output.
    rule : Which score each weight adds to, and how scores and ties give a class.
    weight_bits : The width of a weight.
    weights : [vector, rule.weights_per_vector]
    bias : [score]
    """

    inputs: KernelValues
    rule: DecisionRule
    weight_bits: int
    weights: Ints
    bias: Ints

    kind: ClassVar[RuleKind]
    """The kind of rule that its C follows."""

    def __post_init__(self) -> None:
        if self.rule.kind is not self.kind:
            raise InputError("the head does not go with the rule for classes")
        check_integer(self, "weight_bits", 2, self.inputs.most_weight_bits)
        self._freeze_weights()
        freeze_integers(self, "bias", (self.rule.score_count,), -SUM_LIMIT, SUM_LIMIT)
        self.rule.check_vectors(len(self.weights))
        if isinstance(self.inputs, ScoreValues) and self.bias.any():
            raise InputError("a linear integer model keeps its bias in its offsets")
        check_sums(self.largest_score * self.rule.summed_scores)

    def _freeze_weights(self) -> None:
        if isinstance(self.inputs, ExponentValues):
            raise InputError("exponents cannot be added up")
        shape = None, self.rule.weights_per_vector
        freeze_integers(self, "weights", shape, *signed_range(self.weight_bits))

    @cached_property
    def largest_score(self) -> int:
        """Bounds the size of every partial sum of a score."""
        return self.inputs.largest_sum(self.rule, self.weights) + int(np.abs(self.bias).max())

    @cached_property
    def takes_doubles(self) -> bool:
        """Whether its sums are exact in double precision, where they are far faster."""
        return self.inputs.plain_products and self.largest_score < EXACT_IN_DOUBLES

    @cached_property
    def _fast_weights(self) -> NDArray[Any]:
        return self.weights.astype(np.float64) if self.takes_doubles else self.weights

    def __call__(self, values: NDArray[Any]) -> Ints:
        """[row, vector] kernel values, as doubles only if `takes_doubles`, to [row, score]."""
        return np.asarray(self.inputs.weigh(self.rule, values, self._fast_weights) + self.bias)

    @property
    def score_type(self) -> CType:
        """The C type of a score."""
        return CType.for_sums(-self.largest_score, self.largest_score)

    @property
    def spare_scores(self) -> int:
        """How many places past the last score its C writes to."""
        return 0

    @property
    @abstractmethod
    def _template(self) -> str:
        """The template of its fragment."""

    @abstractmethod
    def _arrays(self) -> tuple[CArray, ...]:
        """The tables that its C needs to add up the scores."""

    @property
    def fragment(self) -> CFragment:
        """It has no tables if the kernel gives the scores."""
        return CFragment(self._template, self._arrays() if self.inputs.uses_weights else ())

    @property
    def multiplications(self) -> int:
        """Those of each weight's term."""
        return self.weights.size * self.inputs.products_per_weight
