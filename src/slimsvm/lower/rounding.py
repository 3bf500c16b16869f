"""Rounding a Gaussian `KernelModel` to given widths."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from slimsvm.model.code_range import CodeRange
from slimsvm.model.encoder import (
    EXPONENT_BIAS,
    MOST_CODE_BITS,
    MOST_OFFSET,
    NO_KNEE,
    UNIT_EXPONENT,
    Encoder,
    exponent_range,
)
from slimsvm.model.fields import signed_range
from slimsvm.model.heads import HEADS
from slimsvm.model.input_map import InputMap
from slimsvm.model.integer_kernels.exp_table import MOST_OCTAVE_BITS, ExpTable
from slimsvm.model.integer_kernels.table_gaussian import TableGaussian
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.likeliest import deciding_in_integers
from slimsvm.model.projection import MatrixProjection, NoProjection, Projection
from slimsvm.model.widths import Widths, code_unit
from slimsvm.runtime.arrays import Floats, Ints

SCORE_BITS = 62
"""The width of a bias, and the most that a weight can have."""
TINY = 1e-30
"""Stands in for a range of zero, so that it can divide."""
_LEAST_WEIGHT_SHARE = 1e-9
"""Of the bias. Weights smaller than this get no finer step, or the bias would not fit."""
_OFFSET_ROOM = 0.99
"""The share of an offset's range that a centre may take before its gain is rounded."""
_MATRIX_OVERSHOOT = 1.01
"""The largest entry may be clipped by this factor, if that gains the matrix a bit."""
_MOST_MATRIX_SHIFT = 30
_KERNEL_VALUE_BITS = 15
"""Shorter entries are shifted up to this width, which an 8-bit chip's int still holds."""


def has_table_form(model: KernelModel) -> bool:
    """Whether `lower` can take the model."""
    gaussian = model.kernel.kind is KernelKind.GAUSSIAN and model.kernel.gamma > 0
    return gaussian and model.input_map.offset is None


def lower(model: KernelModel, widths: Widths, X: Floats) -> IntegerModel:
    """The model in integers, with its Gaussian from a table.

    Parameters
    ----------
    model : One for which `has_table_form` holds.
    widths : The bits of each table.
    X : [row, feature] training rows, or their two extremes: the input range of codes and flags.
        Give the result to `with_far_distance`, or nearly every row is flagged as far.
    """
    input_map = model.input_map
    octave_bits = widths.octave_bits
    if octave_bits is None:
        octave_bits = _covering_octave_bits(model, widths, X)
    unit = code_unit(model.kernel.gamma, octave_bits)

    encoder, projection = stages_for(input_map, unit, widths, X)
    vectors = model.vectors / unit
    if input_map.matrix is None:
        # Rounding a gain stretches an axis a little. The vectors are stretched with it.
        vectors = vectors * encoder.codes_per_unit / (input_map.scale / unit)

    table, one = _exp_table(widths, octave_bits)
    codes_per_entry = 2 ** (widths.code_bits - widths.vector_bits)
    kernel = TableGaussian(
        inputs=projection.output,
        vector_bits=widths.vector_bits,
        vectors=rounded(vectors / codes_per_entry, widths.vector_bits),
        far_distance=0,
        table=table,
    )
    step = _covering_weight_step(model, widths.weight_bits)
    head = HEADS[model.rule.kind](
        inputs=kernel.output,
        rule=model.rule,
        weight_bits=widths.weight_bits,
        weights=rounded(model.weights / step, widths.weight_bits),
        bias=rounded(model.bias / step * one, SCORE_BITS),
    )
    low, high = training_range(X)
    return IntegerModel(
        source=model,
        encoder=encoder,
        projection=projection,
        kernel=kernel,
        head=deciding_in_integers(head, step / one),
        score_unit=step / one,
        training_low=low,
        training_high=high,
    )


def with_far_distance(model: IntegerModel, X: Floats) -> IntegerModel:
    """The model that flags a row as far past the farthest training row of X [row, feature]."""
    remoteness = model.in_batches(lambda rows: model.kernel.remoteness(model.points(rows)), X)
    return replace(model, kernel=model.kernel.with_far_distance(int(remoteness.max())))


def training_range(X: Floats) -> tuple[Floats, Floats]:
    """[feature] the least and the greatest of X [row, feature]; 0 where it has no readings."""
    return np.nan_to_num(np.fmin.reduce(X)), np.nan_to_num(np.fmax.reduce(X))


def rounded(values: Floats, bits: int) -> Ints:
    """The nearest signed integers of so many `bits`, for `values` of any shape."""
    return np.asarray(np.clip(np.rint(values), *signed_range(bits)), np.int64)


def stages_for(
    input_map: InputMap, unit: float, widths: Widths, X: Floats
) -> tuple[Encoder, Projection]:
    """The input map in integers, with a point's code worth `unit`.

    X [row, feature] gives the range of a projection's inputs, if the map has no limits.
    """
    if input_map.matrix is None:
        encoder = encoder_for(input_map, np.full(len(input_map.features), unit), widths)
        return encoder, NoProjection(inputs=encoder.output)
    input_range = input_map.limit
    if input_range is None:
        input_range = np.abs(input_map.unclipped(X)).max(axis=0) + TINY
    encoder = encoder_for(input_map, input_range / widths.code_limit, widths)
    matrix = input_map.matrix * input_map.scale / encoder.codes_per_unit / unit
    return encoder, _projection(matrix, widths.matrix_bits, encoder.output)


def encoder_for(input_map: InputMap, units: Floats, widths: Widths) -> Encoder:
    """The input map's scaler in integers. `units` [used feature] is one code, in scaled units."""
    # Past MOST_OFFSET, a code would be finer than float32 can tell readings apart.
    finest = _OFFSET_ROOM * MOST_OFFSET / np.maximum(np.abs(input_map.centre), TINY)
    wanted = np.minimum(input_map.scale / units, finest)
    filling_exponent = UNIT_EXPONENT + widths.gain_bits - np.frexp(wanted)[1]
    exponent = np.clip(filling_exponent, *exponent_range(widths.gain_bits))
    gain = np.rint(np.ldexp(wanted, exponent - UNIT_EXPONENT))
    gain = np.clip(gain, 1, 2**widths.gain_bits - 1)
    codes_per_unit = np.ldexp(gain, UNIT_EXPONENT - exponent)
    knee = np.full(len(gain), NO_KNEE)
    if input_map.knee is not None:
        knee_exponent = np.frexp(input_map.knee)[1] - 1 + EXPONENT_BIAS
        knee = np.where(input_map.knee > 0, knee_exponent, NO_KNEE)
    limit = np.full(len(gain), np.inf) if input_map.limit is None else input_map.limit / units
    return Encoder(
        code_bits=widths.code_bits,
        gain_bits=widths.gain_bits,
        features=input_map.features,
        gain=gain.astype(np.int64),
        exponent=exponent,
        offset=rounded(input_map.centre * codes_per_unit, MOST_CODE_BITS),
        knee=knee,
        limit=rounded(limit, widths.code_bits),
    )


def _covering_octave_bits(model: KernelModel, widths: Widths, X: Floats) -> int:
    """The most at which the codes still cover the rows X and the vectors."""
    extent = max(np.abs(model.input_map(X)).max(), np.abs(model.vectors).max(), TINY)
    codes_per_radius = widths.code_limit * code_unit(model.kernel.gamma, 0) / extent
    return int(np.clip(math.floor(2 * math.log2(codes_per_radius)), 0, MOST_OCTAVE_BITS))


def _covering_weight_step(model: KernelModel, weight_bits: int) -> float:
    """The least at which the weights' codes still cover the largest weight."""
    least = _LEAST_WEIGHT_SHARE * np.abs(model.bias).max()
    largest_weight: float = max(float(np.abs(model.weights).max()), least)
    return (largest_weight or 1.0) / signed_range(weight_bits)[1]


def _projection(matrix: Floats, bits: int, inputs: CodeRange) -> MatrixProjection:
    """With the most fraction bits that entries of so many `bits` have room for."""
    room = signed_range(bits)[1] / max(float(np.abs(matrix).max()), TINY)
    shift = int(np.clip(math.floor(math.log2(room * _MATRIX_OVERSHOOT)), 1, _MOST_MATRIX_SHIFT))
    return MatrixProjection(inputs=inputs, matrix=rounded(matrix * 2**shift, bits), shift=shift)


def _exp_table(widths: Widths, octave_bits: int) -> tuple[ExpTable, float]:
    """The table, and the value that stands for 1."""
    index_bits = min(widths.index_bits, octave_bits)
    blend_bits = min(widths.blend_bits, octave_bits - index_bits)
    count = 2**index_bits + 1 if blend_bits else 2**index_bits
    # An entry serves all distances that share its leading bits, so it is taken at their middle.
    middle = (2 ** (octave_bits - index_bits - blend_bits) - 1) / 2 / 2**octave_bits
    octaves = np.arange(count) / 2**index_bits + middle
    top = 2**widths.entry_bits - 1
    table = ExpTable(
        octave_bits=octave_bits,
        index_bits=index_bits,
        blend_bits=blend_bits,
        entries=np.rint(top * 2.0**-octaves).astype(np.int64),
        headroom=max(0, _KERNEL_VALUE_BITS - widths.entry_bits),
    )
    return table, top * 2.0**table.headroom
