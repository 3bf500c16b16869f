"""Lowering a one-class design, which was fitted in codes and on its grid."""

from __future__ import annotations

import numpy as np

from slimsvm.lower.rounding import SCORE_BITS, encoder_for, rounded, training_range
from slimsvm.model.code_range import CodeRange
from slimsvm.model.heads.nearest import NearestHead
from slimsvm.model.integer_kernels.distance import NEVER_FAR
from slimsvm.model.integer_kernels.squared_distance import SquaredDistance
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.projection import SparseProjection
from slimsvm.model.widths import OneClassGrid as Grid
from slimsvm.model.widths import Widths
from slimsvm.runtime.arrays import Floats

_WEIGHT_BITS = Grid.LARGEST_WEIGHT.bit_length() + 1
_DISTANCE_BITS = 31 - _WEIGHT_BITS
"""A distance of so many bits times a weight, plus a threshold of that size, fits in 32."""


def lower_nearest(model: KernelModel, X: Floats) -> IntegerModel:
    """The model in integers. X [row, feature] are training rows, or their two extremes."""
    input_map = model.input_map
    assert input_map.matrix is not None
    widths = Widths(code_bits=Grid.CODE_BITS, gain_bits=Grid.GAIN_BITS)
    encoder = encoder_for(input_map, np.ones(len(input_map.features)), widths)
    projection = _projection(input_map.matrix, encoder.output)
    widest_gap = projection.output.largest + projection.output.zero
    shift = max(0, (input_map.dimensions * widest_gap**2).bit_length() - _DISTANCE_BITS)
    kernel = SquaredDistance(
        inputs=projection.output,
        vector_bits=Grid.VECTOR_BITS,
        vectors=rounded(model.vectors / Grid.VECTOR_STEP, Grid.VECTOR_BITS),
        far_distance=NEVER_FAR,
        shift=shift,
    )
    head = NearestHead(
        inputs=kernel.output,
        rule=model.rule,
        weight_bits=_WEIGHT_BITS,
        weights=rounded(model.weights, _WEIGHT_BITS),
        bias=rounded(np.floor(model.bias / 2**shift), SCORE_BITS),
    )
    low, high = training_range(X)
    return IntegerModel(
        source=model,
        encoder=encoder,
        projection=projection,
        kernel=kernel,
        head=head,
        score_unit=float(2**shift),
        training_low=low,
        training_high=high,
    )


def _projection(matrix: Floats, inputs: CodeRange) -> SparseProjection:
    """A row with fewer entries than others is filled up with factors of zero."""
    others = matrix - np.eye(len(matrix))
    terms = max(1, np.count_nonzero(others, axis=1).max())
    sources = np.argsort(-np.abs(others), axis=1, kind="stable")[:, :terms]
    shift = Grid.factor_shift(np.abs(others).max())
    return SparseProjection(
        inputs=inputs,
        sources=sources,
        factors=np.rint(np.take_along_axis(others, sources, axis=1) * 2**shift).astype(np.int64),
        shift=shift,
        bits=Grid.POINT_BITS,
        central_bits=Grid.CENTRAL_BITS,
    )
