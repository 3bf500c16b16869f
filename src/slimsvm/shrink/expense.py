"""Estimates of what a network takes on the chip, to steer by. Candidates are measured later."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.model.integer_kernels.dot_layouts import DotLayout
from slimsvm.shrink.network import Shape
from slimsvm.shrink.quantization import Rounding


@dataclass(frozen=True)
class Tariff:
    """What each piece of a network costs, in one currency."""

    fixed: float
    feature: float
    vector: float
    sharpness: tuple[float, float]
    """Unless the vectors share it: once, and for each."""
    matrix: tuple[float, float]
    """A projection: once, and for each entry."""
    bytes: tuple[float, float]
    nibbles: tuple[float, float]
    lanes: tuple[float, float]
    """Each layout of the vectors: once, and for each element of its table."""

    def of(self, shape: Shape, rounding: Rounding) -> float:
        """The cost of a network."""
        layout = DotLayout.for_table(shape.vectors * shape.dimensions, rounding.vector_bits)
        stride = layout.stride(shape.dimensions)
        if layout.has_lanes:
            pieces = [(self.lanes, stride * -(-shape.vectors // 2))]
        else:
            pieces = [(self.bytes if layout.fields == 1 else self.nibbles, stride * shape.vectors)]
        if shape.rank:
            pieces.append((self.matrix, shape.features * shape.rank))
        if not rounding.shares_sharpness:
            pieces.append((self.sharpness, shape.vectors))
        cost = self.fixed + self.feature * shape.features + self.vector * shape.vectors
        return cost + sum(once + each * count for (once, each), count in pieces)

    def trend(self, shape: Shape) -> float:
        """The part that grows with the shape, for entries of half a byte."""
        per_vector = self.vector + self.sharpness[1] + self.nibbles[1] * shape.dimensions / 2
        per_feature = self.feature + self.matrix[1] * shape.rank
        return per_vector * shape.vectors + per_feature * shape.features


FLASH = Tariff(
    fixed=205,
    feature=5,
    vector=1,
    sharpness=(20, 1),
    matrix=(70, 1),
    bytes=(0, 1),
    nibbles=(20, 1),
    lanes=(100, 4),
)
"""In bytes, on a Cortex-M0."""
INSTRUCTIONS = Tariff(
    fixed=30,
    feature=38,
    vector=15,
    sharpness=(0, 2),
    matrix=(60, 8),
    bytes=(0, 6),
    nibbles=(0, 14),
    lanes=(10, 27),
)
"""For a row, on a Cortex-M0."""
BYTES_PER_INSTRUCTION = 2.0
"""Where only the instructions have a budget. It makes them most of the expense."""


@dataclass(frozen=True)
class Expense:
    """What shrinking saves: bytes of flash, with each instruction counted as some bytes more."""

    per_instruction: float = 0.0

    @classmethod
    def under(cls, flash: int | None, instructions: int | None) -> Expense:
        """For these budgets. With both, equal shares of each count alike."""
        if instructions is None:
            return cls()
        return cls(flash / instructions if flash else BYTES_PER_INSTRUCTION)

    def of(self, shape: Shape, rounding: Rounding) -> float:
        """That of a network."""
        return FLASH.of(shape, rounding) + self.per_instruction * INSTRUCTIONS.of(shape, rounding)

    def trend(self, shape: Shape) -> float:
        """The same for any rounding, up to a constant, and without the steps between layouts."""
        return FLASH.trend(shape) + self.per_instruction * INSTRUCTIONS.trend(shape)
