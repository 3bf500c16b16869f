"""The small model while it is being fitted. Its kernel is exp(-|z - v|^2): gains absorb gamma."""

from __future__ import annotations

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
PROJECTION_CODE = 70
"""Bytes, roughly, that the projection's loop adds."""


@dataclass(frozen=True)
class Shape:
    vectors: int
    features: int
    rank: int = 0
    """The projection's dimensions; 0 for none."""

    def table_bytes(self, scores: int, vector_bits: int = 4, weight_bits: int = 6) -> float:
        """An estimate, to steer by. A feature's scaler takes about five bytes."""
        vector = -(-(self.rank or self.features) * vector_bits // 8) + scores * weight_bits / 8
        projection = self.rank and self.features * self.rank + PROJECTION_CODE
        return self.vectors * vector + self.features * 5 + projection


@dataclass(frozen=True, eq=False)
class Network:
    features: Ints
    """Positions among the outputs of the reference's input map."""
    gain: Floats
    limit: Floats
    matrix: Floats | None
    vectors: Floats
    weights: Floats
    bias: Floats
    reach: float = UNBOUNDED
    """The largest coordinate that the codes can hold."""

    @property
    def shape(self) -> Shape:
        rank = 0 if self.matrix is None else len(self.matrix)
        return Shape(len(self.vectors), len(self.features), rank)

    def codes(self, rows: Floats) -> Floats:
        return np.clip(rows[:, self.features] * self.gain, -self.limit, self.limit)

    def points(self, rows: Floats) -> Floats:
        codes = self.codes(rows)
        return np.clip(
            codes if self.matrix is None else codes @ self.matrix.T, -self.reach, self.reach
        )

    def kernel(self, rows: Floats) -> Floats:
        return UNIT_GAUSSIAN(self.points(rows), self.vectors)

    def as_model(self, base: InputMap, schema: Schema) -> KernelModel:
        """The gains fold into the scaler, so relevance costs nothing on the chip."""
        kept = self.features
        input_map = InputMap(
            base.features[kept],
            base.centre[kept],
            base.scale[kept] * self.gain,
            None if base.knee is None else base.knee[kept],
            self.limit,
            self.matrix,
            None if self.matrix is None else self.reach,
        )
        rule = DecisionRule.for_shared_vectors(len(schema.labels))
        return KernelModel(
            schema, input_map, UNIT_GAUSSIAN, self.vectors, self.weights, self.bias, rule
        )
