"""A chain of scalers, selections and projections, folded into one `InputMap`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.far import last_before_jump
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.runtime.arrays import Floats, Ints

ORDINARY_SIZE = 16.0
"""In scaled units. Smaller coordinates count as this when far ones are looked for."""


@dataclass(frozen=True, eq=False)
class Steps:
    """point = matrix @ (clip(x[features], low, high) - centre) * scale) + offset, so far."""

    features: Ints
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    offset: Floats
    matrix: Floats | None = None
    fill: Floats | None = None
    """What a missing reading becomes, if a step says."""

    @classmethod
    def none(cls, count: int) -> Steps:
        zeros, unlimited = np.zeros(count), np.full(count, np.inf)
        return cls(np.arange(count), zeros, zeros + 1, -unlimited, unlimited, zeros)

    def affine(
        self, centre: Floats | float, scale: Floats | float, after: Floats | float = 0
    ) -> Steps:
        """(point - centre) * scale + after"""
        if self.matrix is not None:
            rows = np.broadcast_to(scale, self.offset.shape)[:, None]
            return replace(
                self, matrix=self.matrix * rows, offset=(self.offset - centre) * scale + after
            )
        # Subtracting before scaling keeps the digits of features that lie far from zero.
        moved = self.centre + (centre - self.offset) / self.scale
        return replace(self, centre=moved, scale=self.scale * scale, offset=0 * self.offset + after)

    def _raw(self, values: Floats | float, step: str) -> Floats:
        if self.matrix is not None:
            raise InputError(f"cannot import {step} after a projection")
        return np.asarray(self.centre + (values - self.offset) / self.scale)

    def clip(self, low: float, high: float, step: str) -> Steps:
        if self.fill is not None:
            raise InputError(f"cannot import {step} after an imputer")
        low_end, high_end = self._raw(low, step), self._raw(high, step)
        return replace(
            self,
            low=np.clip(self.low, low_end, high_end),
            high=np.clip(self.high, low_end, high_end),
        )

    def impute(self, values: Floats, step: str) -> Steps:
        if np.isfinite(self.low).any():
            raise InputError(f"cannot import {step} after a scaler that clips")
        return self if self.fill is not None else replace(self, fill=self._raw(values, step))

    def select(self, kept: Ints) -> Steps:
        if self.matrix is not None:
            return replace(self, matrix=self.matrix[kept], offset=self.offset[kept])
        own = self.features, self.centre, self.scale, self.low, self.high, self.offset
        chosen = Steps(*(values[kept] for values in own))  # type: ignore[arg-type]
        return replace(chosen, fill=None if self.fill is None else self.fill[kept])

    def project(self, matrix: Floats) -> Steps:
        combined = matrix if self.matrix is None else matrix @ self.matrix
        return replace(self, matrix=combined, offset=matrix @ self.offset)

    def _middle(self, vectors: Floats | None) -> Floats:
        """Where codes are centred, and what a missing reading becomes."""
        if np.isfinite(self.low).any():
            return (self.low + self.high) / 2
        if self.fill is not None:
            return self.fill
        if vectors is None or self.matrix is not None:
            return self.centre
        # Among the vectors, and a round distance from the old centre, so that the move is exact.
        moved = vectors - self.offset
        # A centre near far vectors would round away the digits of the others.
        ordinary = np.abs(moved) <= last_before_jump(np.abs(moved), ORDINARY_SIZE)
        spread = moved.std(axis=0, where=ordinary)
        grain = 2.0 ** np.floor(np.log2(np.maximum(spread, 1e-300)) - 3)
        mean = moved.mean(axis=0, where=ordinary)
        with np.errstate(over="ignore"):
            near = np.where(np.abs(mean) < grain * 2**50, np.rint(mean / grain) * grain, mean)
        # A standardiser's own centre is the training mean, which is the better of the two.
        standardised = self.centre.any() and np.all(np.abs(mean) <= 3) and not self.offset.any()
        return self.centre if standardised else np.asarray(self.centre + near / self.scale)

    def input_map(
        self, kernel: Kernel, vectors: Floats, are_rows: bool = True
    ) -> tuple[InputMap, Floats]:
        """The map, and the vectors in its space. A LinearSVC's vectors are not rows."""
        if not len(self.features) or not np.all(self.scale > 0):
            raise InputError("the steps must keep a feature, and scale each by a positive number")
        centre = self._middle(vectors if are_rows else None)
        moved = (centre - self.centre) * self.scale
        offset = self.offset + (moved if self.matrix is None else self.matrix @ moved)
        limit = (self.high - self.low) / 2 * self.scale if np.isfinite(self.low).any() else None
        if kernel.kind is KernelKind.GAUSSIAN:  # only differences matter
            vectors, offset = vectors - offset, 0 * offset
        parts = self.features, centre, self.scale, None, limit, self.matrix
        return InputMap(*parts, offset=offset if offset.any() else None), vectors
