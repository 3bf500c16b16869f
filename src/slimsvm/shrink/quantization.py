"""Choosing the widths and the number grids on which a network is fitted for the last time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from slimsvm.model.fields import signed_range
from slimsvm.model.widths import Widths, code_unit
from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.distillation import SAMPLE_ROWS, DistillationSet
from slimsvm.shrink.network import UNIT_GAUSSIAN, Network, Shape

# Packing must save more bytes than the code that unpacks takes. These count a table's entries.
FOUR_BIT_VECTORS_FROM = 40
TWO_BIT_VECTORS_FROM = 200
FOUR_BIT_WEIGHTS_FROM = 100
EIGHT_BIT_VECTORS_BELOW = 4000
FINER_EXP_TABLE_FROM = 400
"""Beside this many vector entries, an exp table of twice the size costs little."""

OCTAVE_OFFSETS = np.arange(-4, 7)
"""The octave bits that are tried, about those at which the codes just cover the vectors."""
MOST_OCTAVE_BITS = 30
ROW_ERROR_WEIGHT = 0.3
"""What the rows' rounding error counts for, against the vectors'."""
WEIGHT_STEP_FACTORS = 1.2 ** -np.arange(-1, 8)
"""The weight steps that are tried, relative to the one that just covers the weights."""
LEAST_VECTOR_RANGE = 1e-3
LEAST_WEIGHT_RANGE = 1e-6
"""These two keep the steps above zero for tables that hold only zeros."""


def width_options(shape: Shape, scores: int) -> Iterator[Widths]:
    """The widths worth trying for a network with `scores` weights a vector, the widest first."""
    entries = shape.vectors * shape.dimensions
    pack_weights = scores > 2 and shape.vectors * scores >= FOUR_BIT_WEIGHTS_FROM
    unpacked = Widths(index_bits=4 if entries < FINER_EXP_TABLE_FROM else 5)
    if entries < EIGHT_BIT_VECTORS_BELOW:
        yield unpacked
    if entries >= FOUR_BIT_VECTORS_FROM:
        yield replace(unpacked, vector_bits=4)
        if pack_weights:
            yield replace(unpacked, vector_bits=4, weight_bits=4)
    if entries >= TWO_BIT_VECTORS_FROM:
        yield replace(unpacked, vector_bits=2, weight_bits=4 if pack_weights else 8)


def vector_step(widths: Widths, octave_bits: int) -> float:
    """The distance between neighbouring values of a vector's coordinate."""
    codes_per_step: int = 2 ** (widths.code_bits - widths.vector_bits)
    return _code_step(octave_bits) * codes_per_step


def on_grid(network: Network, widths: Widths, examples: DistillationSet) -> tuple[Network, Widths]:
    """Choose the size of a code and of a weight's step, each for the least rounding error.

    Returns the network, limited to what the codes can hold but not yet rounded, and the widths
    with their `octave_bits` and `weight_step`.
    """
    octave_bits = _best_octave_bits(network, widths, examples)
    point_limit = widths.code_limit * _code_step(octave_bits)
    network = replace(_without_common_score(network), point_limit=point_limit)
    if network.matrix is None:
        network = replace(network, limit=np.minimum(network.limit, point_limit))
    weight_step = _best_weight_step(network.weights, widths.weight_bits)
    return network, replace(widths, octave_bits=octave_bits, weight_step=weight_step)


def _code_step(octave_bits: int) -> float:
    return code_unit(UNIT_GAUSSIAN.gamma, octave_bits)


def _rounding_error(values: Floats, step: float, bits: int) -> float:
    """The mean square of what rounding and clipping to a signed grid change."""
    rounded = np.clip(np.rint(values / step), *signed_range(bits)) * step
    return float(np.mean((rounded - values) ** 2))


def _best_octave_bits(network: Network, widths: Widths, examples: DistillationSet) -> int:
    rows, _ = examples.sample(SAMPLE_ROWS // 4)
    points = network.points(rows)

    def error(octave_bits: int) -> float:
        of_rows = _rounding_error(points, _code_step(octave_bits), widths.code_bits)
        step = vector_step(widths, octave_bits)
        of_vectors = _rounding_error(network.vectors, step, widths.vector_bits)
        return ROW_ERROR_WEIGHT * of_rows + of_vectors

    largest = max(float(np.abs(network.vectors).max()), LEAST_VECTOR_RANGE)
    # Two more octave bits halve a code.
    covering = round(2 * math.log2(widths.code_limit * _code_step(0) / largest))
    tried: list[int] = np.clip(covering + OCTAVE_OFFSETS, 0, MOST_OCTAVE_BITS).tolist()
    return min(tried, key=error)


def _without_common_score(network: Network) -> Network:
    """What all classes share decides nothing, and would waste the weights' range."""
    weights = network.weights
    if weights.shape[1] == 1:
        return network
    middle = (np.median(weights, axis=1) + weights.max(axis=1) + weights.min(axis=1)) / 3
    bias = network.bias - network.bias.mean()
    return replace(network, weights=weights - middle[:, None], bias=bias)


def _best_weight_step(weights: Floats, bits: int) -> float:
    covering = (np.abs(weights).max() + LEAST_WEIGHT_RANGE) / signed_range(bits)[1]
    tried: list[float] = (covering * WEIGHT_STEP_FACTORS).tolist()
    return min(tried, key=lambda step: _rounding_error(weights, step, bits))
