"""The small model while it is being fitted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.data.schema import Schema
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints

UNBOUNDED = 1e6
"""A limit that clips nothing, and is still finite in the gradients."""
LEAST_SCALE = 1e-4
"""The least gain or limit. Both must stay above zero."""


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


@dataclass(frozen=True, eq=False)
class Network:
    """Gaussians of which each belongs to one class; `descent` gives the equations.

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
    """[vector, dimension], sorted by class."""
    sharpness: Floats
    """[vector] by how much a unit of squared distance lowers its exponent."""
    heights: Floats
    """[vector] its exponent at no distance."""
    owners: Ints
    """[vector] its class. Every class has one at least."""
    point_limit: float = UNBOUNDED
    """The largest coordinate of a point that the integer codes can hold."""

    @property
    def shape(self) -> Shape:
        """The numbers of vectors, features and projected dimensions."""
        rank = 0 if self.matrix is None else len(self.matrix)
        return Shape(len(self.vectors), len(self.features), rank)

    @property
    def rule(self) -> DecisionRule:
        """Each class's strongest vector gives its score."""
        counts = np.bincount(self.owners)
        return DecisionRule(RuleKind.STRONGEST, len(counts), counts)

    def codes(self, rows: Floats) -> Floats:
        """[row, feature] the features that the network reads, scaled and clipped."""
        return np.clip(rows[:, self.features] * self.gain, -self.limit, self.limit)

    def points(self, rows: Floats) -> Floats:
        """[row, dimension] the rows in the vectors' space."""
        codes = self.codes(rows)
        points = codes if self.matrix is None else codes @ self.matrix.T
        return np.clip(points, -self.point_limit, self.point_limit)

    def exponents(self, rows: Floats) -> Floats:
        """[row, vector] the logarithm of each Gaussian."""
        return self.heights - self.sharpness * squared_distances(self.points(rows), self.vectors)

    def scores(self, rows: Floats) -> Floats:
        """[row, class] the logits."""
        return self.rule.strongest(self.exponents(rows))

    def as_model(self, base: InputMap, schema: Schema, favours: Floats) -> KernelModel:
        """The same classifier on raw rows, with `favours` [class] added to its scores.

        `base` is the input map that it was fitted behind. The gains fold into the scaler, so
        relevance costs nothing on the chip.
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
        weights = np.column_stack([-self.sharpness, self.heights])
        rule = self.rule
        kernel = Kernel(KernelKind.DISTANCE)
        bias = rule.favouring(favours)
        return KernelModel(schema, input_map, kernel, self.vectors, weights, bias, rule)
