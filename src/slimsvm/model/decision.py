"""How kernel values become scores, and scores a class."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimsvm.arrays import Ints
from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer, freeze_integers
from slimsvm.schema import MOST_CLASSES


class RuleKind(Enum):
    SIGN = "sign"
    """Two classes, one score. Zero or more is the second class."""
    VOTES = "votes"
    """One score for each pair (0, 1), (0, 2), ..., (1, 2), ... Above zero is a vote for the
    pair's first class, else for its second. A tie in votes goes to the earliest class."""
    LARGEST = "largest"
    """One score a class. A tie goes to the earliest class."""


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """With votes, vectors are sorted by class and each keeps one weight for every other class:
    against class j, a vector of class i uses weight j - 1 if j > i, else weight j."""

    kind: RuleKind
    classes: int
    vectors_per_class: Ints | None = None

    def __post_init__(self) -> None:
        check_integer(self, "classes", 2, MOST_CLASSES)
        if (self.kind is RuleKind.SIGN) != (self.classes == 2):
            raise InputError("two classes, and only two, are decided by sign")
        if self.kind is RuleKind.VOTES:
            freeze_integers(self, "vectors_per_class", (self.classes,), 0, 2**31)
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
        first, second = np.triu_indices(self.classes, 1)
        return np.asarray(by_class[:, first, second - 1] + by_class[:, second, first])

    def decide(self, scores: NDArray[Any]) -> Ints:
        """[row, score] to class indices."""
        if self.kind is RuleKind.SIGN:
            return (scores[:, 0] >= 0).astype(np.intp)
        if self.kind is RuleKind.VOTES:
            scores = self.votes(scores > 0, scores <= 0)
        return np.asarray(scores.argmax(axis=1))

    def votes(self, for_first: NDArray[Any], for_second: NDArray[Any]) -> NDArray[Any]:
        """[row, class] counts, from [row, pair] flags for each pair's two classes."""
        first, second = np.triu_indices(self.classes, 1)
        counts = np.zeros((len(for_first), self.classes), np.intp)
        for label in range(self.classes):
            counts[:, label] += for_first[:, first == label].sum(axis=1)
            counts[:, label] += for_second[:, second == label].sum(axis=1)
        return counts
