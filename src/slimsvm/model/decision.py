"""How kernel values become scores, and scores a class."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError
from slimsvm.limits import MOST_CLASSES
from slimsvm.model.fields import MOST_INDEX, check_integer, freeze_integers
from slimsvm.runtime.arrays import Bools, Floats, Ints


class RuleKind(Enum):
    SIGN = "sign"
    """Two classes, one score. Zero or more is the second class."""
    VOTES = "votes"
    """One score for each pair (0, 1), (0, 2), ..., (1, 2), ... Above zero is a vote for the
    pair's first class, else for its second. A tie in votes goes to the earliest class."""
    LARGEST = "largest"
    """One score a class. A tie goes to the earliest class."""


class Ties(Enum):
    """scikit-learn's two departures from those rules."""

    USUAL = "usual"
    FIRST = "first"
    """By sign, zero is the first class, as in LinearSVC."""
    CONFIDENCE = "confidence"
    """As with break_ties: zero votes for the first class, and summed scores settle a tie."""


def _earliest_largest(table: NDArray[Any]) -> Ints:
    """The arg-max of each row of [row, class]. NumPy's is slow on a table stored by class."""
    if table.flags.c_contiguous:
        return np.asarray(table.argmax(axis=1))
    classes = table.shape[1]
    leads = ~(table < table.max(axis=1, keepdims=True))
    precedence = np.arange(classes, 0, -1, dtype=np.int16)
    return np.asarray(classes - (leads * precedence).max(axis=1), np.intp)


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """With votes, vectors are sorted by class and each keeps one weight for every other class:
    against class j, a vector of class i uses weight j - 1 if j > i, else weight j."""

    kind: RuleKind
    classes: int
    vectors_per_class: Ints | None = None
    ties: Ties = Ties.USUAL

    def __post_init__(self) -> None:
        check_integer(self, "classes", 2, MOST_CLASSES)
        if (self.kind is RuleKind.SIGN) != (self.classes == 2):
            raise InputError("two classes, and only two, are decided by sign")
        object.__setattr__(self, "ties", Ties(self.ties))
        if {Ties.FIRST: RuleKind.SIGN, Ties.CONFIDENCE: RuleKind.VOTES}.get(
            self.ties, self.kind
        ) is not self.kind:
            raise InputError("the rule for ties does not go with the rule for classes")
        if self.kind is RuleKind.VOTES:
            freeze_integers(self, "vectors_per_class", (self.classes,), 0, MOST_INDEX)
        elif self.vectors_per_class is not None:
            raise InputError("only a voting model sorts its vectors by class")

    @classmethod
    def for_shared_vectors(cls, classes: int) -> DecisionRule:
        return cls(RuleKind.SIGN if classes == 2 else RuleKind.LARGEST, classes)

    @property
    def weights_per_vector(self) -> int:
        return self.classes - (self.kind is not RuleKind.LARGEST)

    @property
    def score_count(self) -> int:
        pairs = self.classes * (self.classes - 1) // 2
        return self.classes if self.kind is RuleKind.LARGEST else pairs

    @property
    def summed_scores(self) -> int:
        """How many scores a decision adds up."""
        return self.classes - 1 if self.ties is Ties.CONFIDENCE else 1

    def check_vectors(self, count: int) -> None:
        if self.vectors_per_class is not None and self.vectors_per_class.sum() != count:
            raise InputError("vectors_per_class does not add up to the number of vectors")

    def weigh(self, kernel: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """[row, vector] kernel values to [row, score], without the bias."""
        if self.vectors_per_class is None:
            return np.asarray(kernel @ weights)
        ends = np.cumsum(self.vectors_per_class)
        spans = map(slice, ends - self.vectors_per_class, ends)
        by_class = np.stack([kernel[:, span] @ weights[span] for span in spans], axis=1)
        first, second = self._pairs
        return np.asarray(by_class[:, first, second - 1] + by_class[:, second, first])

    def is_same_as(self, other: DecisionRule) -> bool:
        """Whether the `other` rule weighs and decides exactly as this one does."""
        if (self.kind, self.classes, self.ties) != (other.kind, other.classes, other.ties):
            return False
        if self.vectors_per_class is None or other.vectors_per_class is None:
            return True
        return np.array_equal(self.vectors_per_class, other.vectors_per_class)

    @property
    def zero_is_positive(self) -> bool:
        """Whether a score of zero has the sign, or casts the vote, of a positive one."""
        if self.kind is RuleKind.VOTES:
            return self.ties is Ties.CONFIDENCE
        return self.ties is not Ties.FIRST

    def _above(self, scores: NDArray[Any]) -> Bools:
        """Whether a score counts as positive."""
        return scores >= 0 if self.zero_is_positive else scores > 0

    def _sums(self, for_first: NDArray[Any], for_second: NDArray[Any]) -> NDArray[Any]:
        """[row, class] each class's scores against all others."""
        first, second = (np.eye(self.classes, dtype=for_first.dtype)[side] for side in self._pairs)
        return np.asarray(for_first @ first - for_second @ second)

    def decide(self, scores: NDArray[Any]) -> Ints:
        """[row, score] to class indices."""
        if self.kind is RuleKind.LARGEST:
            return _earliest_largest(scores)
        above = self._above(scores)
        if self.kind is RuleKind.SIGN:
            return above[:, 0].astype(np.intp)
        tally = self.votes(above, ~above)
        if self.ties is not Ties.CONFIDENCE:
            return _earliest_largest(tally)
        sums = self._sums(scores, scores)
        least = -np.inf if sums.dtype.kind == "f" else np.iinfo(sums.dtype).min
        return _earliest_largest(np.where(tally == tally.max(axis=1, keepdims=True), sums, least))

    def certain(self, low: Floats, high: Floats) -> Ints:
        """The class that all scores from low to high give, or -1 if they may not all give one."""
        bounded = (np.isfinite(low) & np.isfinite(high)).all(axis=1)
        if self.kind is not RuleKind.LARGEST:
            surely, maybe = self._above(low), self._above(high)
            if self.kind is RuleKind.SIGN:
                return np.where(bounded & (surely == maybe)[:, 0], surely[:, 0], -1)
            ends = low, high
            low, high = self.votes(surely, ~maybe), self.votes(maybe, ~surely)
            if self.ties is Ties.CONFIDENCE:  # arctan / 4 rises, and is worth under half a vote
                low = low + np.arctan(self._sums(*ends)) / 4 - 1e-9
                high = high + np.arctan(self._sums(*ends[::-1])) / 4 + 1e-9
        # The leader at its worst must still win against every other class at its best.
        leader, rows, contest = low.argmax(axis=1), np.arange(len(low)), high.copy()
        contest[rows, leader] = low[rows, leader]
        return np.where(bounded & (contest.argmax(axis=1) == leader), leader, -1)

    def feeds(self, vectors: int) -> Ints:
        """[vector, weight] the score that each weight adds to."""
        columns = np.arange(self.weights_per_vector)
        if self.vectors_per_class is None:
            return np.tile(columns, (vectors, 1))
        own = np.repeat(np.arange(self.classes), self.vectors_per_class)[:, None]
        other = columns + (columns >= own)
        first, second = np.minimum(own, other), np.maximum(own, other)
        return np.asarray(first * (2 * self.classes - first - 3) // 2 + second - 1)

    def votes(self, for_first: NDArray[Any], for_second: NDArray[Any]) -> NDArray[Any]:
        """[row, class] counts, from [row, pair] flags for each pair's two classes."""
        first, second = self._members
        # Each class's counts lie side by side, which suits comparisons between classes.
        tally = first @ for_first.T.astype(np.float32)
        tally += second @ for_second.T.astype(np.float32)
        return np.asarray(tally.T)

    @cached_property
    def _members(self) -> tuple[Floats, ...]:
        """[class, pair] ones for each pair's first class, and the same for its second."""
        return tuple(np.eye(self.classes, dtype=np.float32)[:, side] for side in self._pairs)

    @cached_property
    def _pairs(self) -> tuple[Ints, ...]:
        return np.triu_indices(self.classes, 1)
