"""Estimates of what a network takes on the chip, to steer by. Candidates are measured later."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.model.integer_kernels.dot_layouts import LANE_BITS, LANES_FROM, NIBBLE_BITS
from slimsvm.shrink.network import Shape
from slimsvm.shrink.quantization import Rounding


@dataclass(frozen=True)
class Tariff:
    """What each piece of a network costs, in one currency."""

    fixed: float
    feature: float
    matrix: float
    """For having a projection at all."""
    matrix_entry: float
    vector: float
    sharpness: float
    """For each vector that has its own."""
    squares: float
    """For the code that such vectors need."""
    plain_entry: float
    paired_entry: float
    pairs: float
    """For the code that reads paired entries."""
    lane_word: float
    lanes: float

    def of(self, shape: Shape, rounding: Rounding | None = None) -> float:
        """The cost of a network. Without a `rounding`, its vectors have a typical four bits."""
        rounding = rounding or Rounding(NIBBLE_BITS)
        cost = self.fixed + self.feature * shape.features + self.vector * shape.vectors
        if shape.rank:
            cost += self.matrix + self.matrix_entry * shape.features * shape.rank
        if not rounding.shares_sharpness:
            cost += self.squares + self.sharpness * shape.vectors
        return cost + self._of_entries(shape, rounding.vector_bits)

    def _of_entries(self, shape: Shape, bits: int) -> float:
        entries = shape.vectors * shape.dimensions
        if bits > NIBBLE_BITS:
            return self.plain_entry * entries
        pairs = -(-shape.vectors // 2)
        if entries < LANES_FROM:
            return self.pairs + self.paired_entry * 2 * pairs * shape.dimensions
        words = -(-shape.dimensions // (LANE_BITS // bits))
        return self.lanes + self.lane_word * pairs * words


FLASH = Tariff(
    fixed=170,
    feature=6,
    matrix=70,
    matrix_entry=1,
    vector=1,
    sharpness=1,
    squares=20,
    plain_entry=1,
    paired_entry=0.5,
    pairs=24,
    lane_word=4,
    lanes=70,
)
"""In bytes."""
