"""Choosing the number grids on which a network is fitted for the last time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from slimsvm.model.fields import signed_range
from slimsvm.model.integer_kernels.dot_layouts import LANES_FROM, DotLayout
from slimsvm.model.widths import ShrunkenGrid as Grid
from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.distillation import SAMPLE_ROWS, DistillationSet
from slimsvm.shrink.network import Network, Shape

# Packing must save more bytes than the code that unpacks takes. These count a table's entries.
FOUR_BITS_FROM = 40
EIGHT_BITS_BELOW = 1000
TWO_BITS_FROM = 40
"""Dimensions. With fewer, vectors of two bits must be so many that they save nothing."""
SHARED_SHARPNESS_UP_TO = 2
"""Vectors a class. With one each and the same sharpness, a network is a linear classifier."""

CODE_FACTORS = 2 ** np.arange(-2, 3.1, 1 / 3)
"""The sizes of a code that are tried, relative to that at which codes just cover the vectors."""
ENTRY_SHIFTS = 4
"""How many are tried. Vectors often lie far nearer to the centre than the outer rows do."""
ROW_ERROR_WEIGHT = 0.3
"""What the rows' rounding error counts for, against the vectors'."""
LEAST_VECTOR_RANGE = 1e-3
"""It keeps the step above zero for vectors that are all zeros."""


@dataclass(frozen=True)
class Rounding:
    """How a network is stored."""

    vector_bits: int
    shares_sharpness: bool = False


@dataclass(frozen=True)
class VectorGrid:
    """A rounding, with the distance between neighbouring values of a vector's coordinate."""

    rounding: Rounding
    step: float

    @property
    def ends(self) -> tuple[float, float]:
        """The least value and the greatest."""
        least, most = signed_range(self.rounding.vector_bits)
        return least * self.step, most * self.step

    def nearest(self, values: Floats) -> Floats:
        """The values, of any shape, on the grid."""
        return np.asarray(np.clip(np.rint(values / self.step) * self.step, *self.ends))


def roundings_for(shape: Shape, classes: int) -> Iterator[Rounding]:
    """Those worth trying for a network of this shape, the widest first."""
    entries = shape.vectors * shape.dimensions
    widths = [8] if entries < EIGHT_BITS_BELOW else []
    if entries >= FOUR_BITS_FROM:
        widths.append(4)
    if entries >= LANES_FROM:
        strides = (DotLayout(bits, has_lanes=True).stride(shape.dimensions) for bits in (3, 4))
        if len(set(strides)) > 1:  # else padding takes all that three bits would save
            widths.append(3)
        if shape.dimensions >= TWO_BITS_FROM:
            widths.append(2)
    for bits in widths:
        yield Rounding(bits)
        if shape.vectors <= SHARED_SHARPNESS_UP_TO * classes:
            yield Rounding(bits, shares_sharpness=True)


def on_grid(
    network: Network, rounding: Rounding, examples: DistillationSet
) -> tuple[Network, VectorGrid]:
    """The network, scaled for the least rounding error and limited to what codes can hold.

    It is not yet rounded to the grid that comes with it.
    """
    rows, _ = examples.sample(SAMPLE_ROWS // 4)
    if rounding.shares_sharpness:
        network = _with_one_sharpness(network, rows)
    code, codes_per_step = _best_code(network, rounding, network.points(rows))
    grid = VectorGrid(rounding, Grid.CODE * codes_per_step)
    factor = Grid.CODE / code
    point_limit = Grid.LARGEST_CODE * Grid.CODE
    network = replace(
        network,
        vectors=network.vectors * factor,
        sharpness=network.sharpness / factor**2,
        point_limit=point_limit,
    )
    if network.matrix is not None:
        return replace(network, matrix=network.matrix * factor), grid
    limit = np.minimum(network.limit * factor, point_limit)
    return replace(network, gain=network.gain * factor, limit=limit), grid


def _with_one_sharpness(network: Network, rows: Floats) -> Network:
    """Each exponent keeps its slope at the centre, and its mean over the rows."""
    common = network.sharpness.mean()
    vectors = network.vectors * (network.sharpness / common)[:, None]
    alike = replace(network, vectors=vectors, sharpness=np.full(len(vectors), common))
    lost = (network.exponents(rows) - alike.exponents(rows)).mean(axis=0)
    return replace(alike, heights=alike.heights + lost)


def _best_code(network: Network, rounding: Rounding, points: Floats) -> tuple[float, int]:
    """The size of a code, and how many codes make a vector's step, for the least error."""
    # A sharp vector's error moves its exponent the most.
    weights = network.sharpness**2

    @cache
    def of_rows(code: float) -> float:
        grid = VectorGrid(Rounding(Grid.CODE_BITS), code)
        return float(np.mean((grid.nearest(points) - points) ** 2))

    def error(code: float, codes_per_step: int) -> float:
        gaps = (
            VectorGrid(rounding, code * codes_per_step).nearest(network.vectors) - network.vectors
        )
        of_vectors = np.average(np.mean(gaps**2, axis=1), weights=weights)
        return ROW_ERROR_WEIGHT * of_rows(code) + float(of_vectors)

    largest = max(float(np.abs(network.vectors).max()), LEAST_VECTOR_RANGE)
    codes: list[float] = (largest / Grid.LARGEST_CODE * CODE_FACTORS).tolist()
    steps = [1 << shift for shift in Grid.entry_shifts(rounding.vector_bits)[:ENTRY_SHIFTS]]
    return min(product(codes, steps), key=lambda pair: error(*pair))
