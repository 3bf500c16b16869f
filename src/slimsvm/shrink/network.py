"""The small model while it is being fitted. Its kernel is exp(-|z - v|^2): gains absorb gamma."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.data.schema import Schema
from slimsvm.model.decision import DecisionRule
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints

UNIT_GAUSSIAN = Kernel(KernelKind.GAUSSIAN, 1.0)
UNBOUNDED = 1e6
"""A limit that clips nothing, and is still finite in the gradients."""
LEAST_SCALE = 1e-4
"""The least gain or limit. Both must stay above zero."""
SCALER_BYTES = 5
"""Bytes, roughly, that one feature's scaler takes."""
PROJECTION_CODE = 70
"""Bytes, roughly, that the projection's loop adds."""


@dataclass(frozen=True)
class Shape:
    """The sizes of a network: how many vectors it has, and how many features it reads."""

    vectors: int
    features: int
    rank: int = 0
    """The projection's dimensions; 0 for none."""

    @property
    def dimensions(self) -> int:
        """The coordinates of one vector."""
        return self.rank or self.features

    def table_bytes(self, scores: int, vector_bits: int = 4, weight_bits: int = 6) -> float:
        """An estimate of the flash that the tables take, to steer by.

        Each vector has one weight for each of the `scores`. The default bits are typical ones.
        """
        per_vector = math.ceil(self.dimensions * vector_bits / 8) + scores * weight_bits / 8
        projection = self.features * self.rank + PROJECTION_CODE if self.rank else 0
        return self.vectors * per_vector + self.features * SCALER_BYTES + projection


@dataclass(frozen=True, eq=False)
class Network:
    """A Gaussian network whose classes share their vectors; `descent` gives its equations.

    Its methods take rows [row, feature] that have been through a `DistillationSet`'s input map.
    """

    features: Ints
    """[feature] positions among the outputs of that input map."""
    gain: Floats
    """[feature] the factor by which a feature becomes its code."""
    limit: Floats
    """[feature] the size at which a code is clipped."""
    matrix: Floats | None
    """[dimension, feature] the projection, if there is one."""
    vectors: Floats
    """[vector, dimension]"""
    weights: Floats
    """[vector, score]"""
    bias: Floats
    """[score]"""
    point_limit: float = UNBOUNDED
    """The largest coordinate of a point that the integer codes can hold."""

    @property
    def shape(self) -> Shape:
        """The numbers of vectors, features and projected dimensions."""
        rank = 0 if self.matrix is None else len(self.matrix)
        return Shape(len(self.vectors), len(self.features), rank)

    def codes(self, rows: Floats) -> Floats:
        """[row, feature] the features that the network reads, scaled and clipped."""
        return np.clip(rows[:, self.features] * self.gain, -self.limit, self.limit)

    def points(self, rows: Floats) -> Floats:
        """[row, dimension] the rows in the vectors' space."""
        codes = self.codes(rows)
        points = codes if self.matrix is None else codes @ self.matrix.T
        return np.clip(points, -self.point_limit, self.point_limit)

    def kernel(self, rows: Floats) -> Floats:
        """[row, vector] the Gaussian of each row's distance to each vector."""
        return UNIT_GAUSSIAN(self.points(rows), self.vectors)

    def scores(self, rows: Floats) -> Floats:
        """[row, score] the classes' logits; for two classes, the second's against a fixed 0."""
        return self.kernel(rows) @ self.weights + self.bias

    def as_model(self, base: InputMap, schema: Schema) -> KernelModel:
        """The same classifier on raw rows, given the input map `base` that it was fitted behind.

        The gains fold into the scaler, so relevance costs nothing on the chip.
        """
        kept = self.features
        input_map = InputMap(
            features=base.features[kept],
            centre=base.centre[kept],
            scale=base.scale[kept] * self.gain,
            knee=None if base.knee is None else base.knee[kept],
            limit=self.limit,
            matrix=self.matrix,
            matrix_limit=None if self.matrix is None else self.point_limit,
        )
        rule = DecisionRule.for_shared_vectors(len(schema.labels))
        return KernelModel(
            schema, input_map, UNIT_GAUSSIAN, self.vectors, self.weights, self.bias, rule
        )
