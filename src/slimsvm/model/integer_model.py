"""The model that runs on the chip. This evaluation is the specification of the generated code."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from enum import IntFlag
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slimsvm.data.schema import Schema
from slimsvm.errors import InputError
from slimsvm.model.classifier import Classifier
from slimsvm.model.decision import DecisionRule
from slimsvm.model.encoder import Encoder, ordered_bits
from slimsvm.model.exp_table import ExpTable
from slimsvm.model.fields import check_integer, freeze_integers, freeze_reals, signed_range
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Bools, Floats, Ints

NEVER_FAR = 2**62


class Flag(IntFlag):
    """Signs of a failed sensor."""

    MISSING = 1
    """A used reading is NaN."""
    SATURATED = 2
    """A used reading is outside the training range, and was clipped."""
    FAR = 4
    """The row is farther from every vector than any training row."""


def _exact(values: Ints, bound: int) -> NDArray[Any]:
    """As floats if sums up to `bound` are exact in them: BLAS is far faster than integer loops."""
    return values.astype(np.float32 if bound < 2**24 else np.float64) if bound < 2**53 else values


@dataclass(frozen=True, eq=False)
class Projection:
    """point = clip(round(matrix @ codes / 2^shift)), to the width of the codes."""

    matrix: Ints
    shift: int

    def __post_init__(self) -> None:
        freeze_integers(self, "matrix", (None, None), *signed_range(32))
        check_integer(self, "shift", 1, 32)


@dataclass(frozen=True, eq=False, repr=False)
class IntegerModel(Classifier):
    """Readings to codes, an optional projection, squared distances, a table, weights, a rule.

    Construction bounds every sum over all possible codes, and fails if 63 bits cannot hold it.
    """

    source: KernelModel
    """The model that this one was lowered from."""
    encoder: Encoder
    projection: Projection | None
    vector_bits: int
    vectors: Ints
    """[vector, dimension] the top `vector_bits` of a code; the rest are zero."""
    activation: ExpTable
    weight_bits: int
    weights: Ints
    bias: Ints
    score_unit: float
    """What a score of 1 is in the source's units."""
    training_low: Floats
    training_high: Floats
    far_distance: int

    def __post_init__(self) -> None:
        used, dimensions = len(self.encoder.features), self.source.input_map.dimensions
        self._check_parts()
        check_integer(self, "far_distance", 0, NEVER_FAR)
        count, scores = len(self.source.vectors), self.rule.score_count
        freeze_integers(self, "vectors", (count, dimensions), *signed_range(self.vector_bits))
        freeze_integers(self, "weights", self.source.weights.shape, *signed_range(self.weight_bits))
        freeze_integers(self, "bias", (scores,), -(2**62), 2**62)
        for name in ("training_low", "training_high"):
            freeze_reals(self, name, (len(self.schema.features),))
        inputs = (used, used) if self.projection is None else self.projection.matrix.shape
        same_features = np.array_equal(self.encoder.features, self.source.input_map.features)
        if inputs != (dimensions, used) or not same_features or not 0 < self.score_unit < np.inf:
            raise InputError("the integer model's parts do not fit together")
        sums = self.largest_score * self.rule.summed_scores
        if max(self.largest_projection, self.largest_distance, sums) >= 2**62:
            raise InputError("the integer model could overflow 64 bits")

    def _check_parts(self) -> None:
        check_integer(self, "vector_bits", 1, self.encoder.code_bits)
        check_integer(self, "weight_bits", 2, 32)

    @property
    def by_distance(self) -> bool:
        """Whether the kernel's argument is a squared distance, and not a dot product."""
        return True

    @property
    def point_limit(self) -> Ints | int:
        return self.encoder.limit if self.projection is None else self.code_limit

    def __repr__(self) -> str:
        return (
            f"IntegerModel({len(self.encoder.features)} of {len(self.schema.features)} features, "
            f"{len(self.vectors)} {self.vector_bits}-bit vectors, {self.rule.classes} classes)"
        )

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        return self.source.schema

    @property
    def rule(self) -> DecisionRule:  # type: ignore[override]
        return self.source.rule

    @property
    def code_limit(self) -> int:
        return signed_range(self.encoder.code_bits)[1]

    @property
    def vector_shift(self) -> int:
        return self.encoder.code_bits - self.vector_bits

    @cached_property
    def vector_codes(self) -> Ints:
        return self.vectors << self.vector_shift

    @cached_property
    def largest_projection(self) -> int:
        """Bounds every partial sum of the projection, with its rounding constant."""
        if self.projection is None:
            return 0
        sums = np.abs(self.projection.matrix).astype(object) @ self.encoder.limit.astype(object)
        return int(max(sums)) + (1 << self.projection.shift)

    @cached_property
    def largest_distance(self) -> int:
        reach = (np.abs(self.vector_codes) + self.point_limit).astype(np.float64)
        bound = float((reach**2).sum(axis=1).max())
        return int(bound if bound < 2**53 else bound * (1 + 2**-20))

    @cached_property
    def largest_score(self) -> int:
        """Bounds every partial sum of a score: kernel values lie between 0 and the table's top."""
        ones = np.ones((1, len(self.vectors)), np.int64)
        one_sided = np.maximum(
            self.rule.weigh(ones, np.maximum(self.weights, 0)),
            self.rule.weigh(ones, np.maximum(-self.weights, 0)),
        )
        return int(one_sided.max()) * self.activation.largest + int(np.abs(self.bias).max())

    @cached_property
    def hash(self) -> int:
        """32 bits that tell this model from others."""
        return int(hashlib.sha256(self.to_json().encode()).hexdigest()[:8], 16)

    def points(self, codes: Ints) -> Ints:
        if self.projection is None:
            return codes
        bound, shift = self.largest_projection, self.projection.shift
        sums = (_exact(codes, bound) @ _exact(self.projection.matrix, bound).T).astype(np.int64)
        rounded = (sums + (1 << shift >> 1)) >> shift
        return np.asarray(np.clip(rounded, -self.code_limit, self.code_limit))

    @cached_property
    def _vector_terms(self) -> NDArray[Any]:
        """|p - v|^2 is (p, |p|^2, 1) . (-2 v, 1, |v|^2). No partial sum is past (|p| + |v|)^2."""
        vectors = self.vector_codes
        terms = np.vstack(
            [-2 * vectors.T, np.ones(len(vectors), np.int64), (vectors**2).sum(axis=1)]
        )
        return _exact(terms, self.largest_distance)

    def distances(self, codes: Ints) -> Ints:
        terms = self._vector_terms
        points = np.ones((len(codes), len(terms)), terms.dtype)
        points[:, :-2] = self.points(codes)
        points[:, -2] = np.einsum("ij,ij->i", points[:, :-2], points[:, :-2])
        return np.asarray(points @ terms, np.int64)

    def score_batch(self, X: Floats) -> Ints:
        return self.score_codes(self.encoder(X)[0])

    def is_far(self, X: Floats) -> Bools:
        return np.asarray(self.distances(self.encoder(X)[0]).min(axis=1) > self.far_distance)

    @cached_property
    def _double_weights(self) -> Floats:
        return self.weights.astype(np.float64)

    def score_codes(self, codes: Ints) -> Ints:
        distances = self.distances(codes)
        if self.largest_score < 2**53:
            sums = self.rule.weigh(self.activation.as_doubles(distances), self._double_weights)
        else:
            sums = self.rule.weigh(self.activation(distances), self.weights)
        return np.asarray(sums.astype(np.int64) + self.bias)

    def flags(self, X: ArrayLike) -> Ints:
        """Each row's `Flag` bits."""
        used = self.encoder.features
        low, high = ordered_bits(self.training_low[used]), ordered_bits(self.training_high[used])

        def of_batch(rows: Floats) -> Ints:
            clipped = self.encoder(rows)[1]
            readings = ordered_bits(rows[:, used])
            return np.asarray(
                np.isnan(rows[:, used]).any(axis=1) * Flag.MISSING.value
                + (clipped & ((readings < low) | (readings > high))).any(axis=1)
                * Flag.SATURATED.value
                + self.is_far(rows) * Flag.FAR.value
            )

        return self.in_batches(of_batch, self.rows(X))
