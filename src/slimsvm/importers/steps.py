"""A chain of scalers, selections and projections, folded into one `InputMap`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.far import JUMP, last_before_jump
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.runtime.arrays import Bools, Floats, Ints

ORDINARY_SIZE = 16.0
"""In scaled units. Smaller coordinates count as this when far ones are looked for."""
GRAIN_BITS = 3
"""A new centre moves in whole grains: powers of two, so many bits below the vectors' spread."""
MOST_GRAINS = 2**50
"""A longer move has no bits left to round away."""
LEAST_SPREAD = 1e-300
"""Keeps the grain of a constant feature finite."""
STANDARDISED_MEAN = 3
"""In scaled units. Vectors whose mean lies within this are taken to be standardised."""


def _ordinary(sizes: Floats) -> Bools | bool:
    """Which of the sizes [vector, dimension] are not far. If none can be, they need no sorting."""
    if sizes.max(initial=0) <= JUMP * ORDINARY_SIZE:
        return True
    return np.asarray(sizes <= last_before_jump(sizes, ORDINARY_SIZE))


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps so far: point = matrix @ ((clip(x[features], low, high) - centre) * scale) + offset

    Each method returns the chain with one more step, which acts on the points. A method's `step`
    names it for the message if it cannot follow those before it.
    """

    features: Ints
    """[kept feature], as are the next four."""
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    offset: Floats
    """[dimension]"""
    matrix: Floats | None = None
    """[dimension, kept feature]"""
    fill: Floats | None = None
    """[kept feature] what a missing reading becomes, if a step says."""

    @classmethod
    def none(cls, count: int) -> Steps:
        """The chain that leaves so many features as they are."""
        return cls(
            features=np.arange(count),
            centre=np.zeros(count),
            scale=np.ones(count),
            low=np.full(count, -np.inf),
            high=np.full(count, np.inf),
            offset=np.zeros(count),
        )

    @property
    def dimensions(self) -> int:
        """Of the points, which is how many features the next step takes."""
        return len(self.offset)

    @property
    def _clips(self) -> bool:
        return bool(np.isfinite(self.low).any())

    def affine(
        self, *, centre: Floats | float = 0, scale: Floats | float = 1, after: Floats | float = 0
    ) -> Steps:
        """Then (point - centre) * scale + after, where each is a number or [dimension]."""
        if self.matrix is not None:
            row_scales = np.broadcast_to(scale, self.offset.shape)[:, None]
            offset = (self.offset - centre) * scale + after
            return replace(self, matrix=self.matrix * row_scales, offset=offset)
        # Subtracting before scaling keeps the digits of features that lie far from zero.
        return replace(
            self,
            centre=self.centre + (centre - self.offset) / self.scale,
            scale=self.scale * scale,
            offset=np.zeros(self.dimensions) + after,
        )

    def _readings(self, point: Floats | float, step: str) -> Floats:
        """Those that give this point."""
        if self.matrix is not None:
            raise InputError(f"cannot import {step} after a projection")
        return np.asarray(self.centre + (point - self.offset) / self.scale)

    def clip(self, low: float, high: float, step: str) -> Steps:
        """Then limit every coordinate to [low, high]."""
        if self.fill is not None:
            raise InputError(f"cannot import {step} after an imputer")
        ends = self._readings(low, step), self._readings(high, step)
        return replace(self, low=np.clip(self.low, *ends), high=np.clip(self.high, *ends))

    def impute(self, values: Floats, step: str) -> Steps:
        """Then put `values`, [dimension], where readings are missing."""
        if self._clips:
            raise InputError(f"cannot import {step} after a scaler that clips")
        if self.fill is not None:  # an earlier imputer left none missing
            return self
        return replace(self, fill=self._readings(values, step))

    def select(self, kept: Ints) -> Steps:
        """Then keep only the coordinates at these indices."""
        if self.matrix is not None:
            return replace(self, matrix=self.matrix[kept], offset=self.offset[kept])
        return Steps(
            features=self.features[kept],
            centre=self.centre[kept],
            scale=self.scale[kept],
            low=self.low[kept],
            high=self.high[kept],
            offset=self.offset[kept],
            fill=None if self.fill is None else self.fill[kept],
        )

    def project(self, matrix: Floats) -> Steps:
        """Then multiply by a matrix of [new dimension, dimension]."""
        combined = matrix if self.matrix is None else matrix @ self.matrix
        return replace(self, matrix=combined, offset=matrix @ self.offset)

    def _centre_among(self, vectors: Floats) -> Floats:
        """Near their mean, and a round distance from the old centre, so that the move is exact."""
        moved = vectors - self.offset
        # A centre near far vectors would round away the digits of the others.
        ordinary = _ordinary(np.abs(moved))
        mean = moved.mean(axis=0, where=ordinary)
        if self.centre.any() and not self.offset.any() and np.all(abs(mean) <= STANDARDISED_MEAN):
            return self.centre  # a standardiser's own is the training mean, which is better
        spread = np.maximum(moved.std(axis=0, where=ordinary), LEAST_SPREAD)
        grain = 2.0 ** np.floor(np.log2(spread) - GRAIN_BITS)
        with np.errstate(over="ignore"):
            move = np.where(abs(mean) < grain * MOST_GRAINS, np.rint(mean / grain) * grain, mean)
        return np.asarray(self.centre + move / self.scale)

    def _final_centre(self, vectors: Floats, *, are_rows: bool) -> Floats:
        """Where codes are centred, and what a missing reading becomes."""
        if self._clips:
            return (self.low + self.high) / 2
        if self.fill is not None:
            return self.fill
        if are_rows and self.matrix is None:
            return self._centre_among(vectors)
        return self.centre

    def input_map(
        self, kernel: Kernel, vectors: Floats, *, are_rows: bool = True
    ) -> tuple[InputMap, Floats]:
        """The whole chain as one map, and the vectors in that map's space.

        Parameters
        ----------
        kernel : The model's.
        vectors : [vector, dimension] the model's, as points of this chain.
        are_rows : Whether they lie among the data. A LinearSVC's do not.
        """
        if not len(self.features) or not np.all(self.scale > 0):
            raise InputError("the steps must keep a feature, and scale each by a positive number")
        centre = self._final_centre(vectors, are_rows=are_rows)
        move = (centre - self.centre) * self.scale
        offset = self.offset + (move if self.matrix is None else self.matrix @ move)
        if kernel.kind is KernelKind.GAUSSIAN:  # only differences matter
            vectors = vectors - offset
            offset = np.zeros_like(offset)
        input_map = InputMap(
            features=self.features,
            centre=centre,
            scale=self.scale,
            limit=(self.high - self.low) / 2 * self.scale if self._clips else None,
            matrix=self.matrix,
            offset=offset if offset.any() else None,
        )
        return input_map, vectors
