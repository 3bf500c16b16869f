"""The integer form of a model that keeps all its vectors, for any kernel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer, freeze_integers
from slimsvm.model.fraction import Series, times
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel import KernelKind
from slimsvm.runtime.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class WideModel(IntegerModel):
    """Distances, or dot products plus offsets; a series; and weights that each take a fraction.

    A linear model has one vector for each score, so its dot products are the scores.
    """

    activation: Series  # type: ignore[assignment]
    offsets: Ints
    """[vector] added to its dot product. Zeros for the Gaussian."""

    def _check_parts(self) -> None:
        check_integer(self, "vector_bits", 1, self.encoder.code_bits if self.by_distance else 32)
        check_integer(self, "weight_bits", 2, 62)
        freeze_integers(self, "offsets", (len(self.source.vectors),), -(2**61), 2**61)
        if self.direct and not self.source.is_collapsed:
            raise InputError("a linear integer model needs one vector for each score")

    def __post_init__(self) -> None:
        super().__post_init__()
        is_power = self.activation.kind is KernelKind.POLYNOMIAL
        if is_power and self.largest_distance > 1 << self.activation.shift:
            raise InputError("the integer model could overflow 64 bits")

    @property
    def by_distance(self) -> bool:
        return self.activation.kind is KernelKind.GAUSSIAN

    @property
    def direct(self) -> bool:
        return self.activation.kind is KernelKind.LINEAR

    @property
    def vector_shift(self) -> int:
        return super().vector_shift if self.by_distance else 0

    @cached_property
    def largest_distance(self) -> int:
        """Or the largest size of any partial sum of a dot product."""
        if self.by_distance:
            return super().largest_distance
        sizes = (np.abs(self.vectors) * self.point_limit).sum(axis=1, dtype=np.float64)
        return int((sizes + np.abs(self.offsets)).max() * (1 + 2**-20))

    @cached_property
    def largest_score(self) -> int:
        sizes = self.rule.weigh(np.ones((1, len(self.vectors))), np.abs(self.weights) * 1.0)
        total = self.largest_distance if self.direct else int(sizes.max() * (1 + 2**-20))
        return total + int(np.abs(self.bias).max())

    def score_codes(self, codes: Ints) -> Ints:
        if self.by_distance:
            kernel = self.activation(self.distances(codes))
        else:
            kernel = self.activation(self.points(codes) @ self.vectors.T + self.offsets)
        if self.direct:
            return np.asarray(kernel + self.bias)
        scores, sizes, signs = np.tile(self.bias, (len(codes), 1)), np.abs(kernel), np.sign(kernel)
        for weights, feeds in zip(
            self.weights.T, self.rule.feeds(len(self.vectors)).T, strict=True
        ):
            terms = times(np.abs(weights), sizes) * signs * np.sign(weights)
            starts = np.flatnonzero(np.diff(feeds, prepend=-1))  # a run of vectors feeds one score
            np.add.at(scores.T, feeds[starts], np.add.reduceat(terms, starts, axis=1).T)
        return np.asarray(scores)

    def is_far(self, X: Floats) -> Bools:
        return super().is_far(X) if self.by_distance else np.zeros(len(X), bool)
