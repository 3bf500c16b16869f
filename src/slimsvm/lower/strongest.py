"""Lowering a shrunken design, whose vectors were fitted on their grid."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from slimsvm.errors import InputError
from slimsvm.lower.rounding import SCORE_BITS, rounded, stages_for, training_range
from slimsvm.model.heads.strongest import StrongestHead
from slimsvm.model.integer_kernels.distance import NEVER_FAR
from slimsvm.model.integer_kernels.exponent import MOST_OFFSET, MOST_SHARPNESS, GaussianExponent
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import ShrunkenGrid as Grid
from slimsvm.model.widths import Widths
from slimsvm.runtime.arrays import Floats

BYTE_OFFSET = 255
COARSEST_OFFSET = 1.0
"""In log-odds. If an offset of one byte would have a larger step, it gets two."""
_ON_GRID = 1e-3
"""In codes: how far rounding may have left a vector from its grid."""


def lower_strongest(model: KernelModel, X: Floats) -> IntegerModel:
    """The model in integers. X [row, feature] are training rows, or their two extremes."""
    widths = Widths(code_bits=Grid.CODE_BITS)
    encoder, projection = stages_for(model.input_map, Grid.CODE, widths, X)
    codes = model.vectors / Grid.CODE
    bits, entry_shift = _vector_grid(codes)
    codes_per_entry = 2**entry_shift
    factors, heights = model.weights.T
    if factors.max() >= 0:
        raise InputError("a Gaussian must fall with the distance from its vector")

    # What one unit of a dot product is worth, for each vector.
    slopes = -factors * 2 * codes_per_entry * Grid.CODE**2
    score_unit = float(slopes.max() / (MOST_SHARPNESS if np.ptp(slopes) else 1))
    sharpness = np.rint(slopes / score_unit).clip(min=1)
    squares = (codes**2).sum(axis=1) / (2 * codes_per_entry)
    offsets = heights / score_unit - sharpness * squares
    # What all heights share decides nothing, so the offsets start at zero.
    common = offsets.min()
    offsets -= common
    shift = _offset_shift(float(offsets.max()), score_unit)
    kernel = GaussianExponent(
        inputs=projection.output,
        vector_bits=bits,
        vectors=rounded(codes / codes_per_entry, bits),
        entry_shift=entry_shift,
        sharpness=sharpness.astype(np.int64),
        offsets=np.rint(offsets / 2**shift).astype(np.int64),
        offset_shift=shift,
        far_distance=NEVER_FAR,
    )
    head = StrongestHead(
        inputs=kernel.output,
        rule=model.rule,
        weight_bits=MOST_SHARPNESS.bit_length(),
        weights=np.empty((len(codes), 0), np.int64),
        bias=rounded(model.bias / score_unit, SCORE_BITS),
    )
    low, high = training_range(X)
    return IntegerModel(
        source=replace(model, weights=model.weights - [0, common * score_unit]),
        encoder=encoder,
        projection=projection,
        kernel=kernel,
        head=head,
        score_unit=score_unit,
        training_low=low,
        training_high=high,
    )


def _vector_grid(codes: Floats) -> tuple[int, int]:
    """The fewest bits that hold the vectors, which are given in codes, and the entries' shift."""
    for bits in Grid.VECTOR_BITS:
        for shift in Grid.entry_shifts(bits):
            if np.abs(rounded(codes / 2**shift, bits) * 2**shift - codes).max() < _ON_GRID:
                return bits, shift
    raise InputError("the vectors do not lie on the grid of a shrunken design")


def _offset_shift(largest: float, score_unit: float) -> int:
    def fitting(most: int) -> int:
        return math.ceil(math.log2(max(largest / most, 1)))

    in_a_byte = fitting(BYTE_OFFSET)
    return in_a_byte if 2**in_a_byte * score_unit <= COARSEST_OFFSET else fitting(MOST_OFFSET)
