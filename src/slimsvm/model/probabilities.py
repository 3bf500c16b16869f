"""From an imported model's scores to each class's probability, as its source computes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.decision import DecisionRule, RuleKind, Ties
from slimsvm.model.fields import freeze_reals
from slimsvm.runtime.arrays import Floats

SQUASH = 3
"""A class's summed scores are worth less than a vote over this."""


def logistic(logits: Floats) -> Floats:
    """1 / (1 + exp(-logits)), which cannot overflow."""
    return np.asarray(np.exp(np.minimum(logits, 0)) / (1 + np.exp(-np.abs(logits))))


def class_values(rule: DecisionRule, scores: Floats, for_second: Floats | None = None) -> Floats:
    """[row, curve] scikit-learn's `decision_function`, for `scores` [row, score].

    Votes count one each, and a class's summed scores s add s / (3 (|s| + 1)). Other scores stay as
    they are. A pair's second class sees the scores `for_second`, if they are given.
    """
    if rule.kind is not RuleKind.VOTES:
        return scores
    for_second = scores if for_second is None else for_second
    sums = rule.class_sums(scores, for_second)
    votes = rule.votes(scores >= 0, for_second < 0)
    return np.asarray(votes + sums / (SQUASH * (np.abs(sums) + 1)))


class Probabilities(ABC):
    """The stage that gives a `KernelModel` its `predict_proba`."""

    @abstractmethod
    def fits(self, rule: DecisionRule) -> bool:
        """Whether it can take the scores of a model with this rule."""

    @abstractmethod
    def __call__(self, rule: DecisionRule, scores: Floats) -> Floats:
        """[row, class] for `scores` [row, score]."""


def _has_class_values(rule: DecisionRule) -> bool:
    """Of votes, they count a score of zero as `break_ties` does."""
    return rule.kind in (RuleKind.SIGN, RuleKind.LARGEST) or rule.ties is Ties.CONFIDENCE


@dataclass(frozen=True, eq=False)
class Softmax(Probabilities):
    """In proportion to exp(sharpness * class value), for three classes or more."""

    sharpness: float

    def __post_init__(self) -> None:
        if type(self.sharpness) is not float or not 0 < self.sharpness < np.inf:
            raise InputError("sharpness is out of range")

    def fits(self, rule: DecisionRule) -> bool:
        """Whether it can take the scores of a model with this rule."""
        return _has_class_values(rule) and not rule.is_by_sign

    def __call__(self, rule: DecisionRule, scores: Floats) -> Floats:
        """[row, class] for `scores` [row, score]."""
        values = class_values(rule, scores)
        shares = np.exp(self.sharpness * (values - values.max(axis=1, keepdims=True)))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class Curves(Probabilities):
    """In proportion to a curve of each class's value. Of two classes, only the second has one."""

    @property
    @abstractmethod
    def count(self) -> int:
        """How many curves there are."""

    @abstractmethod
    def heights(self, values: Floats) -> Floats:
        """[row, curve] from 0 to 1, at `values` [row, curve]. Each curve is monotonic."""

    def fits(self, rule: DecisionRule) -> bool:
        """Whether it can take the scores of a model with this rule."""
        return _has_class_values(rule) and self.count == (1 if rule.is_by_sign else rule.classes)

    def __call__(self, rule: DecisionRule, scores: Floats) -> Floats:
        """[row, class] for `scores` [row, score]. Where all curves are 0, the classes are equal."""
        heights = self.heights(class_values(rule, scores))
        if rule.is_by_sign:
            return np.hstack([1 - heights, heights])
        heights = np.where(heights.any(axis=1, keepdims=True), heights, 1.0)
        return np.asarray(heights / heights.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Sigmoids(Curves):
    """logistic(slopes * value + intercepts), where both are [curve]."""

    slopes: Floats
    intercepts: Floats

    def __post_init__(self) -> None:
        freeze_reals(self, "slopes", (None,))
        freeze_reals(self, "intercepts", self.slopes.shape)

    @property
    def count(self) -> int:
        """How many curves there are."""
        return len(self.slopes)

    def heights(self, values: Floats) -> Floats:
        """[row, curve] from 0 to 1, at `values` [row, curve]."""
        return logistic(self.slopes * values + self.intercepts)


@dataclass(frozen=True, eq=False)
class RisingCurve:
    """Straight from knot to knot, and level beyond them.

    Parameters
    ----------
    knots : [knot] class values, in rising order.
    heights : [knot] from 0 to 1. They never fall.
    """

    knots: Floats
    heights: Floats

    def __post_init__(self) -> None:
        freeze_reals(self, "knots", (None,))
        freeze_reals(self, "heights", self.knots.shape, least=0)
        rises = np.all(np.diff(self.knots) >= 0) and np.all(np.diff(self.heights) >= 0)
        if not rises or self.heights[-1] > 1:
            raise InputError("an isotonic curve must rise, and stay within 0 to 1")


@dataclass(frozen=True, eq=False)
class Isotonic(Curves):
    """The curves of isotonic regression."""

    curves: tuple[RisingCurve, ...]

    @property
    def count(self) -> int:
        """How many curves there are."""
        return len(self.curves)

    def heights(self, values: Floats) -> Floats:
        """[row, curve] from 0 to 1, at `values` [row, curve]."""
        pairs = zip(values.T, self.curves, strict=True)
        return np.column_stack([np.interp(own, each.knots, each.heights) for own, each in pairs])
