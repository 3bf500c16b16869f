"""Lowering any `KernelModel` with every vector kept, to as many bits as 64-bit sums allow."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from slimsvm.errors import InputError
from slimsvm.lower.input_range import fading_radius
from slimsvm.lower.rounding import encoder_for, rounded, training_range
from slimsvm.model.encoder import MOST_GAIN_BITS, MOST_OFFSET, Encoder
from slimsvm.model.fraction import FRACTION_BITS, MOST_DEGREE, Series
from slimsvm.model.integer_model import NEVER_FAR, Projection
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.wide_model import WideModel
from slimsvm.model.widths import Widths, code_unit
from slimsvm.runtime.arrays import Floats, Ints

ARGUMENT_BITS, SCORE_BITS, ENTRY_BITS = 58, 60, 32
ROOM = 1 - 2**-10
"""Left for the rounding of entries, each of which may grow by half a unit."""
TOO_NARROW = (
    "the Gaussian is too narrow for the span of its vectors to be told apart in float32 "
    "readings: scale the features, leave out far rows, or lower gamma"
)
KNEE_BITS = 20
"""Past a knee a reading has fewer digits. Either all codes have no more bits, or the knee's has."""


def _widths(model: KernelModel) -> Widths:
    input_map = model.input_map
    codes_are_points = model.kernel.kind is KernelKind.GAUSSIAN and input_map.matrix is None
    bits = 28 if input_map.knee is None or codes_are_points else KNEE_BITS
    if model.kernel.kind is KernelKind.GAUSSIAN:  # the squares of all differences must add up
        bits = min(bits, (61 - math.ceil(math.log2(model.input_map.dimensions))) // 2)
    return Widths(bits, bits, gain_bits=MOST_GAIN_BITS)


def _input_reach(model: KernelModel, X: Floats, headroom: float) -> Floats:
    """[used feature] how far from its centre the codes go, in scaled units."""
    seen = np.abs(model.input_map.unclipped(X)).max(axis=0)
    reach = headroom * np.where(seen > 0, seen, seen.max() or 1.0)
    limit = model.input_map.limit
    return reach if limit is None else np.minimum(reach, np.maximum(limit, 1e-30))


def gaussian_reach(model: KernelModel) -> float:
    """How far points must go for clipping to change no score: past it, every kernel has faded."""
    input_map = model.input_map
    shift = 0 if input_map.offset is None else input_map.offset
    farthest = float(np.abs(model.vectors - shift).max())
    reach = farthest + fading_radius(model)
    if input_map.matrix is not None:
        return max(min(reach, input_map.matrix_limit or np.inf), farthest)
    return reach if input_map.limit is None else max(min(reach, input_map.limit.max()), farthest)


def _projection(matrix: Floats, limits: Ints) -> Projection:
    """With the most fraction bits that entries and sums have room for."""
    by_entry = 2.0 ** (ENTRY_BITS - 1) / max(np.abs(matrix).max(), 1e-300)
    by_sum = 2.0**60 / max((np.abs(matrix) @ limits).max(), 2.0**28)
    shift = int(np.clip(math.floor(math.log2(ROOM * min(by_entry, by_sum))), 1, 32))
    return Projection(rounded(matrix * 2.0**shift, ENTRY_BITS), shift)


def _front(
    model: KernelModel, reach: Floats, widths: Widths, unit: float | None
) -> tuple[Encoder, Projection | None, Floats, Floats]:
    """The encoder and the projection. A mapped point is then its codes times the third result,
    plus the fourth. `unit` is the size of a code where all dimensions must share one."""
    input_map, top = model.input_map, widths.code_limit
    units: Floats = reach / top
    if unit and input_map.matrix is None:
        units = np.full(len(units), unit)
    elif input_map.limit is None:  # or else offsets would not fit
        units = np.maximum(units, np.abs(input_map.centre * input_map.scale) / (0.98 * MOST_OFFSET))
    encoder = encoder_for(input_map, units, widths)
    units = input_map.scale / encoder.codes_per_unit
    origin = (encoder.offset / encoder.codes_per_unit - input_map.centre) * input_map.scale
    projection = None
    if input_map.matrix is not None:
        matrix, origin = input_map.matrix * units, input_map.matrix @ origin
        reach = np.maximum(np.abs(matrix) @ encoder.limit, 1e-300)
        units = np.full(len(matrix), unit) if unit else reach / (ROOM * top)
        projection = _projection(matrix / units[:, None], encoder.limit)
    return (
        encoder,
        projection,
        units,
        origin + (0 if input_map.offset is None else input_map.offset),
    )


def gaussian_shift(model: KernelModel) -> int:
    """log2 of the squared codes over which the kernel halves; negative if codes are too coarse."""
    input_map = model.input_map
    unit = gaussian_reach(model) / _widths(model).code_limit
    if input_map.matrix is None:
        # An offset must hold a centre. Where vectors all agree, a coarser axis harms nothing.
        centres = np.abs(input_map.centre * input_map.scale)[np.ptp(model.vectors, axis=0) > 0]
        unit = max(unit, centres.max(initial=0) / (0.98 * MOST_OFFSET))
        if input_map.knee is not None:
            unit = max(unit, (input_map.knee * input_map.scale).max() / 2**KNEE_BITS)
    shift = math.floor(2 * math.log2(code_unit(model.kernel.gamma, 0) / unit))
    return min(shift, FRACTION_BITS)


def _dot_products(
    model: KernelModel, units: Floats, origin: Floats, limits: Ints | int
) -> tuple[Floats, Floats, Floats, Series, Floats]:
    """Vectors and offsets in integer units; weights and series; and each vector's scale."""
    kernel, linear = model.kernel, model.kernel.kind is KernelKind.LINEAR
    gamma, coef0 = (1.0, 0.0) if linear else (kernel.gamma, kernel.coef0)
    vectors, offsets = gamma * model.vectors * units, gamma * model.vectors @ origin + coef0
    if linear:
        offsets = offsets + model.bias
    sizes = (np.abs(vectors) * limits).sum(axis=1) + np.abs(offsets)
    sizes = np.maximum(sizes, np.abs(vectors).max(axis=1) * 2.0 ** (ARGUMENT_BITS - ENTRY_BITS + 1))
    sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
    scales, weights = ROOM * 2.0**ARGUMENT_BITS / sizes, model.weights
    if kernel.kind is KernelKind.POLYNOMIAL:
        # Each vector's base fills the range, and its weight takes the scale back.
        series = Series(kernel.kind, ARGUMENT_BITS, kernel.degree)
        weights = weights * (sizes[:, None] / ROOM) ** kernel.degree
    elif linear:
        series, scales = (
            Series(kernel.kind, 0),
            np.full(len(sizes), scales.min() / max(1, model.rule.summed_scores / 8)),
        )
    else:  # tanh(a) is a function of 2^(-2 a / ln 2)
        octaves = 2 / math.log(2)
        shift = int(np.clip(math.floor(math.log2(scales.min() / octaves)), 0, FRACTION_BITS))
        series, scales = Series(kernel.kind, shift), np.full(len(sizes), octaves * 2.0**shift)
    return vectors * scales[:, None], offsets * scales, weights, series, scales


def lower_wide(model: KernelModel, X: Floats, headroom: float) -> WideModel:
    """X holds typical rows. A linear model collapses to one vector for each score."""
    kind = model.kernel.kind
    if kind is KernelKind.POLYNOMIAL and model.kernel.degree > MOST_DEGREE:
        raise InputError(f"a polynomial of degree past {MOST_DEGREE} has no integer form")
    if kind is KernelKind.GAUSSIAN and not model.kernel.gamma:
        raise InputError("a Gaussian model with a gamma of 0 gives one answer, and has no C")
    model = model.collapsed() if kind is KernelKind.LINEAR else model
    widths, unit, weights = _widths(model), None, model.weights
    if kind is KernelKind.GAUSSIAN:
        if (shift := gaussian_shift(model)) < 0:
            raise InputError(TOO_NARROW)
        series = Series(kind, shift)
        unit = code_unit(model.kernel.gamma, series.shift)
    encoder, projection, units, origin = _front(
        model, _input_reach(model, X, headroom), widths, unit
    )
    vectors: Floats
    offsets: Floats
    if unit:
        vectors, offsets = (model.vectors - origin) / units, np.zeros(len(model.vectors))
    else:
        limits = encoder.limit if projection is None else widths.code_limit
        widths = replace(widths, vector_bits=ENTRY_BITS)
        vectors, offsets, weights, series, scales = _dot_products(model, units, origin, limits)
    if kind is KernelKind.LINEAR:
        score_unit, bias = 1 / scales[0], 0 * model.bias
    else:
        sums = model.rule.weigh(np.ones((1, len(weights))), np.abs(weights)) + np.abs(model.bias)
        score_unit = (float(sums.max()) or 1.0) * model.rule.summed_scores / 2.0**SCORE_BITS
        weights, bias = weights / score_unit, model.bias / score_unit
    return WideModel(
        model,
        encoder,
        projection,
        widths.vector_bits,
        rounded(vectors, widths.vector_bits),
        series,
        2 if kind is KernelKind.LINEAR else 62,
        rounded(weights, 62),
        rounded(bias, 62),
        float(score_unit),
        *training_range(X),
        NEVER_FAR,
        rounded(offsets, 61),
    )
