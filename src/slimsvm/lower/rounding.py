"""Rounding a Gaussian `KernelModel` to given widths."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from slimsvm.model.encoder import MOST_OFFSET, NO_KNEE, Encoder, shift_range
from slimsvm.model.exp_table import ExpTable
from slimsvm.model.fields import signed_range
from slimsvm.model.input_map import InputMap
from slimsvm.model.integer_model import IntegerModel, Projection
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import Widths, code_unit
from slimsvm.runtime.arrays import Floats, Ints


def has_table_form(model: KernelModel) -> bool:
    gaussian = model.kernel.kind is KernelKind.GAUSSIAN and model.kernel.gamma > 0
    return gaussian and model.input_map.offset is None


def lower(model: KernelModel, widths: Widths, X: Floats) -> IntegerModel:
    """X holds training rows, or their two extremes: they give the ranges of codes and flags."""
    input_map, gamma = model.input_map, model.kernel.gamma
    octave_bits = widths.octave_bits
    if octave_bits is None:
        reach = max(np.abs(input_map(X)).max(), np.abs(model.vectors).max(), 1e-30)
        codes_per_radius = widths.code_limit * code_unit(gamma, 0) / reach
        octave_bits = int(np.clip(math.floor(2 * math.log2(codes_per_radius)), 0, 60))
    unit = code_unit(gamma, octave_bits)

    vectors, projection = model.vectors / unit, None
    if input_map.matrix is None:
        encoder = encoder_for(input_map, np.full(len(input_map.features), unit), widths)
        # Rounding a gain stretches an axis a little. The vectors are stretched with it.
        vectors = vectors * encoder.codes_per_unit / (input_map.scale / unit)
    else:
        reach = np.abs(input_map.unclipped(X)).max(axis=0) + 1e-30
        units = (reach if input_map.limit is None else input_map.limit) / widths.code_limit
        encoder = encoder_for(input_map, units, widths)
        matrix = input_map.matrix * input_map.scale / encoder.codes_per_unit / unit
        projection = _projection(matrix, widths.matrix_bits)

    table, one = _exp_table(widths, octave_bits)
    largest_weight = max(float(np.abs(model.weights).max()), 1e-9 * np.abs(model.bias).max())
    step = widths.weight_step or (largest_weight or 1.0) / signed_range(widths.weight_bits)[1]
    low, high = training_range(X)
    return IntegerModel(
        source=model,
        encoder=encoder,
        projection=projection,
        vector_bits=widths.vector_bits,
        vectors=rounded(vectors / 2 ** (widths.code_bits - widths.vector_bits), widths.vector_bits),
        activation=table,
        weight_bits=widths.weight_bits,
        weights=rounded(model.weights / step, widths.weight_bits),
        bias=rounded(model.bias / step * one, 62),
        score_unit=step / one,
        training_low=low,
        training_high=high,
        far_distance=0,
    )


def with_far_distance(model: IntegerModel, X: Floats) -> IntegerModel:
    """Set the distance past which a row is flagged: that of the farthest training row."""
    if not model.by_distance:
        return model
    nearest = model.in_batches(lambda rows: model.distances(model.encoder(rows)[0]).min(axis=1), X)
    return replace(model, far_distance=int(nearest.max()))


def training_range(X: Floats) -> tuple[Floats, Floats]:
    """0 for a feature that has no readings."""
    return np.nan_to_num(np.fmin.reduce(X)), np.nan_to_num(np.fmax.reduce(X))


def rounded(values: Floats, bits: int) -> Ints:
    return np.asarray(np.clip(np.rint(values), *signed_range(bits)), np.int64)


def encoder_for(input_map: InputMap, units: Floats, widths: Widths) -> Encoder:
    """`units` is the size of one code of each scaled feature."""
    # Past MOST_OFFSET, a code would be finer than float32 can tell readings apart.
    wanted = np.minimum(
        input_map.scale / units, 0.99 * MOST_OFFSET / np.maximum(np.abs(input_map.centre), 1e-30)
    )
    least, most = shift_range(widths.gain_bits)
    exponent = np.clip(149 + widths.gain_bits - np.frexp(wanted)[1], most, 254 + least)
    gain = np.clip(np.rint(np.ldexp(wanted, exponent - 149)), 1, 2**widths.gain_bits - 1)
    actual = np.ldexp(gain, 149 - exponent)
    knee = np.full(len(gain), NO_KNEE)
    if input_map.knee is not None:
        knee = np.where(input_map.knee > 0, np.frexp(input_map.knee)[1] + 126, NO_KNEE)
    limit = np.full(len(gain), np.inf) if input_map.limit is None else input_map.limit / units
    return Encoder(
        widths.code_bits,
        widths.gain_bits,
        input_map.features,
        gain.astype(np.int64),
        exponent,
        rounded(input_map.centre * actual, 28),
        knee,
        rounded(limit, widths.code_bits),
    )


def _projection(matrix: Floats, bits: int) -> Projection:
    room = signed_range(bits)[1] / max(float(np.abs(matrix).max()), 1e-30)
    shift = int(np.clip(math.floor(math.log2(room * 1.01)), 1, 30))
    return Projection(rounded(matrix * 2**shift, bits), shift)


def _exp_table(widths: Widths, octave_bits: int) -> tuple[ExpTable, float]:
    """The table, and the value that stands for 1."""
    index_bits = min(widths.index_bits, octave_bits)
    blend_bits = min(widths.blend_bits, octave_bits - index_bits)
    # An entry serves all distances that share its leading bits, so it is taken at their middle.
    middle = (2 ** (octave_bits - index_bits - blend_bits) - 1) / 2 / 2**octave_bits
    octaves = np.arange(2**index_bits + (blend_bits > 0)) / 2**index_bits + middle
    top = 2**widths.entry_bits - 1
    headroom = max(0, 15 - widths.entry_bits)
    entries = np.rint(top * 2.0**-octaves).astype(np.int64)
    return ExpTable(octave_bits, index_bits, blend_bits, entries, headroom), top * 2.0**headroom
