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
    """How scores give a class."""

    SIGN = "sign"
    """Two classes, one score. Zero or more is the second class."""
    VOTES = "votes"
    """One score for each pair (0, 1), (0, 2), ..., (1, 2), ... Above zero is a vote for the
    pair's first class, else for its second. A tie in votes goes to the earliest class."""
    LARGEST = "largest"
    """One score a class. A tie goes to the earliest class."""
    NEAREST = "nearest"
    """As SIGN, but the score is the least of the weighted values, and not their sum."""
    STRONGEST = "strongest"
    """Each class has its own vectors, and its score is the largest of theirs. A tie goes to the
    earliest class. Two classes have one score: the second's less the first's."""


class Ties(Enum):
    """scikit-learn's two departures from those rules."""

    USUAL = "usual"
    FIRST = "first"
    """By sign, zero is the first class, as in LinearSVC."""
    CONFIDENCE = "confidence"
    """As with break_ties: zero votes for the first class, and summed scores settle a tie."""


_KIND_WITH_TIES = {Ties.FIRST: RuleKind.SIGN, Ties.CONFIDENCE: RuleKind.VOTES}
UNCERTAIN = -1
"""In place of a class index, where bounds on the scores do not settle it."""
UNKNOWN = -1
"""In place of a class index, for an input unlike the training data."""
_TIE_BREAK_SLACK = 1e-9
"""Covers the rounding of `_tie_break`."""


def _tie_break(sums: Floats) -> Floats:
    """It rises with the summed scores, and is worth under half a vote."""
    return np.arctan(sums) / 4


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
    """The rule of a real-valued model and of its integer form alike.

    Parameters
    ----------
    kind : How scores give a class.
    classes : How many there are.
    vectors_per_class : [class] where vectors are sorted by class. For votes, each keeps one weight
        for every other class: against class j, a vector of class i uses weight j - 1 if j > i, else
        weight j. For the strongest, each has a factor for its kernel's value, and then a height.
    ties : What a score of zero, or a tie in votes, gives.
    """

    kind: RuleKind
    classes: int
    vectors_per_class: Ints | None = None
    ties: Ties = Ties.USUAL

    def __post_init__(self) -> None:
        check_integer(self, "classes", 2, MOST_CLASSES)
        if self.is_by_sign != (self.classes == 2):
            raise InputError("two classes, and only two, are decided by sign")
        object.__setattr__(self, "ties", Ties(self.ties))
        if self.ties is not Ties.USUAL and _KIND_WITH_TIES[self.ties] is not self.kind:
            raise InputError("the rule for ties does not go with the rule for classes")
        if self.kind is RuleKind.VOTES:
            freeze_integers(self, "vectors_per_class", (self.classes,), 0, MOST_INDEX)
        elif self.kind is RuleKind.STRONGEST:
            freeze_integers(self, "vectors_per_class", (self.classes,), 1, MOST_INDEX)
        elif self.vectors_per_class is not None:
            raise InputError("a model with this rule does not sort its vectors by class")

    @property
    def is_by_sign(self) -> bool:
        """Whether there is one score, whose sign is the class."""
        if self.kind is RuleKind.STRONGEST:
            return self.classes == 2
        return self.kind in (RuleKind.SIGN, RuleKind.NEAREST)

    @property
    def is_by_largest(self) -> bool:
        """Whether each class has a score, of which the largest wins."""
        return self.kind is not RuleKind.VOTES and not self.is_by_sign

    @property
    def adds_up(self) -> bool:
        """Whether a score is a sum over vectors, and not the value of one."""
        return self.kind not in (RuleKind.NEAREST, RuleKind.STRONGEST)

    @property
    def weights_per_vector(self) -> int:
        """How many weights a vector has: in a sum, one for each score that it adds to."""
        if self.kind is RuleKind.STRONGEST:
            return 2
        return self.classes if self.kind is RuleKind.LARGEST else self.classes - 1

    @property
    def score_count(self) -> int:
        """How many scores a row has."""
        pairs = self.classes * (self.classes - 1) // 2
        return self.classes if self.is_by_largest else pairs

    @property
    def summed_scores(self) -> int:
        """How many scores a decision adds up."""
        return self.classes - 1 if self.ties is Ties.CONFIDENCE else 1

    def check_vectors(self, count: int) -> None:
        """Raise InputError unless the rule can serve a model of `count` vectors."""
        if self.vectors_per_class is not None and self.vectors_per_class.sum() != count:
            raise InputError("vectors_per_class does not add up to the number of vectors")

    def weigh(self, kernel: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """`kernel` values [row, vector] and `weights` [vector, weight] to [row, score], no bias."""
        if self.kind is RuleKind.NEAREST:
            return np.asarray((kernel * weights.T).min(axis=1, keepdims=True))
        if self.kind is RuleKind.STRONGEST:
            factors, heights = weights.T
            return self.contrasted(self.strongest(kernel * factors + heights))
        if self.vectors_per_class is None:
            return np.asarray(kernel @ weights)
        ends = np.cumsum(self.vectors_per_class)
        spans = map(slice, ends - self.vectors_per_class, ends)
        by_class = np.stack([kernel[:, span] @ weights[span] for span in spans], axis=1)
        first, second = self._pairs
        return np.asarray(by_class[:, first, second - 1] + by_class[:, second, first])

    def strongest(self, values: NDArray[Any]) -> NDArray[Any]:
        """[row, class] the largest of each class's `values` [row, vector]."""
        assert self.vectors_per_class is not None
        starts = np.cumsum(self.vectors_per_class) - self.vectors_per_class
        return np.asarray(np.maximum.reduceat(values, starts, axis=1))

    def contrasted(self, by_class: NDArray[Any]) -> NDArray[Any]:
        """[row, score] from a value for each class, [row, class]: for two, their difference."""
        return np.diff(by_class) if self.is_by_sign else by_class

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
        return self.ties is not Ties.FIRST and self.kind is not RuleKind.STRONGEST

    def _above(self, scores: NDArray[Any]) -> Bools:
        """Whether a score counts as positive."""
        return scores >= 0 if self.zero_is_positive else scores > 0

    def class_sums(self, for_first: NDArray[Any], for_second: NDArray[Any]) -> NDArray[Any]:
        """[row, class] each class's scores against all others."""
        first, second = (np.eye(self.classes, dtype=for_first.dtype)[side] for side in self._pairs)
        return np.asarray(for_first @ first - for_second @ second)

    def decide(self, scores: NDArray[Any]) -> Ints:
        """`scores` [row, score] to class indices [row]."""
        if self.is_by_largest:
            return _earliest_largest(scores)
        above = self._above(scores)
        if self.is_by_sign:
            return above[:, 0].astype(np.intp)
        tally = self.votes(above, ~above)
        if self.ties is not Ties.CONFIDENCE:
            return _earliest_largest(tally)
        sums = self.class_sums(scores, scores)
        least = -np.inf if sums.dtype.kind == "f" else np.iinfo(sums.dtype).min
        leads = tally == tally.max(axis=1, keepdims=True)
        return _earliest_largest(np.where(leads, sums, least))

    def margins(self, scores: NDArray[Any]) -> NDArray[Any]:
        """[row, class] each class's lead over its strongest rival, for `scores` [row, score]."""
        if self.is_by_sign:
            return np.hstack([-scores, scores])
        if self.is_by_largest:
            ranked = np.sort(scores, axis=1)
            best, runner_up = ranked[:, -1:], ranked[:, -2:-1]
            return np.asarray(scores - np.where(scores == best, runner_up, best))
        first, second = self._pairs
        return np.column_stack(
            [
                np.hstack([scores[:, first == label], -scores[:, second == label]]).min(axis=1)
                for label in range(self.classes)
            ]
        )

    def leads(self, scores: NDArray[Any], classes: Ints) -> NDArray[Any]:
        """[row] the margin of each row's class, or 0 if it won by votes and lost some pair."""
        return np.asarray(np.maximum(self.margins(scores)[np.arange(len(scores)), classes], 0))

    def favouring(self, favours: Floats) -> Floats:
        """[score] what to add to the scores, so that each class gains its `favours` [class]."""
        if self.kind is not RuleKind.VOTES:
            return self.contrasted(favours)
        first, second = self._pairs
        return np.asarray(favours[first] - favours[second])

    def certain(self, low: Floats, high: Floats) -> Ints:
        """[row] the class that all scores from `low` to `high` [row, score] give, or UNCERTAIN."""
        bounded = (np.isfinite(low) & np.isfinite(high)).all(axis=1)
        if self.is_by_sign:
            surely = self._above(low[:, 0])
            maybe = self._above(high[:, 0])
            return np.where(bounded & (surely == maybe), surely, UNCERTAIN)
        worst, best = self._tally_range(low, high) if self.kind is RuleKind.VOTES else (low, high)
        # The leader at its worst must still win against every other class at its best.
        leader = worst.argmax(axis=1)
        rows = np.arange(len(worst))
        contest = best.copy()
        contest[rows, leader] = worst[rows, leader]
        return np.where(bounded & (contest.argmax(axis=1) == leader), leader, UNCERTAIN)

    def _tally_range(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """[row, class] the fewest and the most votes, for scores from low to high."""
        surely = self._above(low)
        maybe = self._above(high)
        fewest = self.votes(surely, ~maybe)
        most = self.votes(maybe, ~surely)
        if self.ties is Ties.CONFIDENCE:
            fewest = fewest + _tie_break(self.class_sums(low, high)) - _TIE_BREAK_SLACK
            most = most + _tie_break(self.class_sums(high, low)) + _TIE_BREAK_SLACK
        return fewest, most

    def feeds(self, vectors: int) -> Ints:
        """[vector, weight] the score that each weight adds to, in a model of so many vectors."""
        assert self.kind is not RuleKind.STRONGEST, "its weights add to no score"
        columns = np.arange(self.weights_per_vector)
        if self.vectors_per_class is None:
            return np.tile(columns, (vectors, 1))
        own = np.repeat(np.arange(self.classes), self.vectors_per_class)[:, None]
        other = np.where(columns < own, columns, columns + 1)
        first = np.minimum(own, other)
        second = np.maximum(own, other)
        earlier_pairs = first * (2 * self.classes - first - 1) // 2
        return np.asarray(earlier_pairs + second - first - 1)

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
