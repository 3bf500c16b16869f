"""The kinds of value that pass from a kernel to a head, and how each meets the head's weights."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from slimsvm.model.decision import DecisionRule
from slimsvm.model.fraction import PRODUCTS_IN_TIMES, times
from slimsvm.model.part import ROUNDING_MARGIN
from slimsvm.runtime.arrays import Ints


class KernelValues(ABC):
    """A kernel's output."""

    most_weight_bits: ClassVar[int] = 62
    products_per_weight: ClassVar[int]
    """Multiplications on the chip."""
    uses_weights: ClassVar[bool] = True
    plain_products: ClassVar[bool] = False
    """Whether a term is just value * weight, which suits floats and packed weights."""

    @abstractmethod
    def largest_sum(self, rule: DecisionRule, weights: Ints) -> int:
        """Bounds every partial sum of a score without its bias, for `weights` [vector, weight]."""

    @abstractmethod
    def weigh(self, rule: DecisionRule, values: NDArray[Any], weights: NDArray[Any]) -> Ints:
        """`values` [row, vector] and `weights` [vector, weight] to [row, score], without bias."""


@dataclass(frozen=True)
class WholeValues(KernelValues):
    """Whole numbers from 0 to `largest`, which are multiplied by their weights."""

    largest: int

    most_weight_bits = 32
    products_per_weight = 1
    plain_products = True

    def largest_sum(self, rule: DecisionRule, weights: Ints) -> int:
        """No value is negative, so the weights of one sign do the most."""
        ones = np.ones((1, len(weights)), np.int64)
        positive = rule.weigh(ones, np.maximum(weights, 0))
        negative = rule.weigh(ones, np.maximum(-weights, 0))
        return int(max(positive.max(), negative.max())) * self.largest

    def weigh(self, rule: DecisionRule, values: NDArray[Any], weights: NDArray[Any]) -> Ints:
        """A matrix product, in the type of its operands."""
        return rule.weigh(values, weights).astype(np.int64, copy=False)


@dataclass(frozen=True)
class FractionValues(KernelValues):
    """Fractions from -1 to 1, as in fraction.py. Each term takes that share of its weight."""

    products_per_weight = PRODUCTS_IN_TIMES

    def largest_sum(self, rule: DecisionRule, weights: Ints) -> int:
        """No term is larger than its weight."""
        ones = np.ones((1, len(weights)))
        sizes = rule.weigh(ones, np.abs(weights).astype(np.float64))
        return int(sizes.max() * ROUNDING_MARGIN)

    def weigh(self, rule: DecisionRule, values: NDArray[Any], weights: NDArray[Any]) -> Ints:
        """Each term is rounded towards zero before it is added."""
        sums = np.zeros((len(values), rule.score_count), np.int64)
        sizes = np.abs(values)
        signs = np.sign(values)
        for column, feeds in zip(weights.T, rule.feeds(len(weights)).T, strict=True):
            terms = times(np.abs(column), sizes) * signs * np.sign(column)
            starts = np.flatnonzero(np.diff(feeds, prepend=-1))  # a run of vectors feeds one score
            np.add.at(sums.T, feeds[starts], np.add.reduceat(terms, starts, axis=1).T)
        return sums


@dataclass(frozen=True)
class ScoreValues(KernelValues):
    """One value for each score, of a size up to `largest`: it is that score, bias and all."""

    largest: int

    products_per_weight = 0
    uses_weights = False

    def largest_sum(self, rule: DecisionRule, weights: Ints) -> int:
        """The kernel's own bound."""
        return self.largest

    def weigh(self, rule: DecisionRule, values: NDArray[Any], weights: NDArray[Any]) -> Ints:
        """The values as they are."""
        return values


@dataclass(frozen=True)
class ExponentValues(KernelValues):
    """The logarithms of weighted Gaussians, of a size up to `largest`."""

    largest: int

    products_per_weight = 0
    uses_weights = False

    def largest_sum(self, rule: DecisionRule, weights: Ints) -> int:
        """The kernel's own bound, or for two classes that of a difference."""
        return 2 * self.largest if rule.is_by_sign else self.largest

    def weigh(self, rule: DecisionRule, values: NDArray[Any], weights: NDArray[Any]) -> Ints:
        """Each class's largest."""
        return rule.contrasted(rule.strongest(values))
