"""Choosing the number grids on which a network is fitted for the last time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.model.fields import signed_range
from slimsvm.model.widths import ShrunkenGrid as Grid
from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.distillation import SAMPLE_ROWS, DistillationSet
from slimsvm.shrink.network import Network, Shape

# Packing must save more bytes than the code that unpacks takes. These count a table's entries.
FOUR_BITS_FROM = 40
FEWER_BITS_FROM = 300
EIGHT_BITS_BELOW = 1000
TWO_BITS_FROM = 40
"""Dimensions. With fewer, vectors of two bits must be so many that they save nothing."""
SHARED_SHARPNESS_UP_TO = 2
"""Vectors a class. With one each and the same sharpness, a network is a linear classifier."""

CODE_FACTORS = 2 ** np.arange(-2.5, 2.6, 0.25)
"""The sizes of a code that are tried, relative to that at which codes just cover the vectors."""
ROW_ERROR_WEIGHT = 0.3
"""What the rows' rounding error counts for, against the vectors'."""
LEAST_VECTOR_RANGE = 1e-3
"""It keeps the step above zero for vectors that are all zeros."""


@dataclass(frozen=True)
class Rounding:
    """How a network is stored."""

    vector_bits: int
    shares_sharpness: bool = False

    @property
    def vector_step(self) -> float:
        """The distance between neighbouring values of a vector's coordinate."""
        return Grid.CODE * Grid.codes_per_entry(self.vector_bits)


def roundings_for(shape: Shape, classes: int) -> Iterator[Rounding]:
    """Those worth trying for a network of this shape, the widest first."""
    entries = shape.vectors * shape.dimensions
    widths = [8] if entries < EIGHT_BITS_BELOW else []
    if entries >= FOUR_BITS_FROM:
        widths.append(4)
    if entries >= FEWER_BITS_FROM:
        widths += [3, 2] if shape.dimensions >= TWO_BITS_FROM else [3]
    for bits in widths:
        yield Rounding(bits)
        if shape.vectors <= SHARED_SHARPNESS_UP_TO * classes:
            yield Rounding(bits, shares_sharpness=True)


def on_grid(network: Network, rounding: Rounding, examples: DistillationSet) -> Network:
    """The network, scaled for the least rounding error and limited to what codes can hold.

    It is not yet rounded.
    """
    rows, _ = examples.sample(SAMPLE_ROWS // 4)
    if rounding.shares_sharpness:
        network = _with_one_sharpness(network, rows)
    factor = Grid.CODE / _best_code(network, rounding, network.points(rows))
    point_limit = Grid.LARGEST_CODE * Grid.CODE
    network = replace(
        network,
        vectors=network.vectors * factor,
        sharpness=network.sharpness / factor**2,
        point_limit=point_limit,
    )
    if network.matrix is not None:
        return replace(network, matrix=network.matrix * factor)
    limit = np.minimum(network.limit * factor, point_limit)
    return replace(network, gain=network.gain * factor, limit=limit)


def _with_one_sharpness(network: Network, rows: Floats) -> Network:
    """Each exponent keeps its slope at the centre, and its mean over the rows."""
    common = network.sharpness.mean()
    vectors = network.vectors * (network.sharpness / common)[:, None]
    alike = replace(network, vectors=vectors, sharpness=np.full(len(vectors), common))
    lost = (network.exponents(rows) - alike.exponents(rows)).mean(axis=0)
    return replace(alike, heights=alike.heights + lost)


def _rounding_error(values: Floats, step: float, bits: int) -> float:
    """The mean square of what rounding and clipping to a signed grid change."""
    rounded = np.clip(np.rint(values / step), *signed_range(bits)) * step
    return float(np.mean((rounded - values) ** 2))


def _best_code(network: Network, rounding: Rounding, points: Floats) -> float:
    bits = rounding.vector_bits

    def error(code: float) -> float:
        of_rows = _rounding_error(points, code, Grid.CODE_BITS)
        of_vectors = _rounding_error(network.vectors, code * Grid.codes_per_entry(bits), bits)
        return ROW_ERROR_WEIGHT * of_rows + of_vectors

    largest = max(float(np.abs(network.vectors).max()), LEAST_VECTOR_RANGE)
    tried: list[float] = (largest / Grid.LARGEST_CODE * CODE_FACTORS).tolist()
    return min(tried, key=error)
