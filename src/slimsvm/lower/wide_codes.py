"""The encoder and the projection of a model that keeps every vector: codes as fine as can be."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.lower.input_range import gaussian_extent
from slimsvm.lower.rounding import TINY, encoder_for, rounded
from slimsvm.model.code_range import CodeRange
from slimsvm.model.encoder import MOST_CODE_BITS, MOST_GAIN_BITS, MOST_OFFSET, Encoder
from slimsvm.model.fraction import FRACTION_BITS
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.projection import (
    MOST_MATRIX_BITS,
    MOST_SHIFT,
    MatrixProjection,
    NoProjection,
    Projection,
)
from slimsvm.model.widths import Widths, code_unit
from slimsvm.runtime.arrays import Floats

ROOM = 1 - 2**-10
"""Left for the rounding of entries, each of which may grow by half a unit."""
KNEE_BITS = 20
"""Past a knee a reading has fewer digits. Either all codes have no more bits, or the knee's has."""
_DISTANCE_BITS = 61
_PROJECTION_SUM_BITS = 60
_LARGEST_CENTRE = 0.98 * MOST_OFFSET
"""In codes, with room for the rounding of a gain."""
_LEAST_DIVISOR = 1e-300


@dataclass(frozen=True, eq=False, kw_only=True)
class WideCodes:
    """The stages before the kernel. A mapped point is its codes times `units`, plus `origin`.

    Parameters
    ----------
    encoder, projection : The stages.
    units, origin : [dimension]
    """

    encoder: Encoder
    projection: Projection
    units: Floats
    origin: Floats


def _widths(model: KernelModel) -> Widths:
    input_map = model.input_map
    is_gaussian = model.kernel.kind is KernelKind.GAUSSIAN
    codes_are_points = is_gaussian and input_map.matrix is None
    bits = MOST_CODE_BITS if input_map.knee is None or codes_are_points else KNEE_BITS
    if is_gaussian:  # the squares of all differences must add up
        bits = min(bits, (_DISTANCE_BITS - math.ceil(math.log2(input_map.dimensions))) // 2)
    return Widths(code_bits=bits, vector_bits=bits, gain_bits=MOST_GAIN_BITS)


def _input_range(model: KernelModel, X: Floats, headroom: float) -> Floats:
    """[used feature] how far from its centre the codes go, in scaled units."""
    seen = np.abs(model.input_map.unclipped(X)).max(axis=0)
    wanted = headroom * np.where(seen > 0, seen, seen.max() or 1.0)
    limit = model.input_map.limit
    return wanted if limit is None else np.minimum(wanted, np.maximum(limit, TINY))


def _projection(matrix: Floats, inputs: CodeRange) -> MatrixProjection:
    """With the most fraction bits that entries and sums have room for."""
    by_entry = 2.0 ** (MOST_MATRIX_BITS - 1) / max(np.abs(matrix).max(), _LEAST_DIVISOR)
    largest_sum = (np.abs(matrix) @ np.array(inputs.limits)).max()
    by_sum = 2.0**_PROJECTION_SUM_BITS / max(largest_sum, 2.0**MOST_CODE_BITS)
    shift = int(np.clip(math.floor(math.log2(ROOM * min(by_entry, by_sum))), 1, MOST_SHIFT))
    entries = rounded(matrix * 2.0**shift, MOST_MATRIX_BITS)
    return MatrixProjection(inputs=inputs, matrix=entries, shift=shift)


def wide_codes(
    model: KernelModel, X: Floats, headroom: float, *, shared_unit: float | None = None
) -> WideCodes:
    """The model's input map in integers.

    Parameters
    ----------
    model : Any real-valued model.
    X : [row, feature] typical rows.
    headroom : How many times their range a reading may be before it saturates.
    shared_unit : The size of a point's code, if all dimensions must share one.
    """
    input_map = model.input_map
    widths = _widths(model)
    units: Floats = _input_range(model, X, headroom) / widths.code_limit
    if shared_unit and input_map.matrix is None:
        units = np.full(len(units), shared_unit)
    elif input_map.limit is None:  # or else offsets would not fit
        units = np.maximum(units, np.abs(input_map.centre * input_map.scale) / _LARGEST_CENTRE)
    encoder = encoder_for(input_map, units, widths)
    units = input_map.scale / encoder.codes_per_unit
    origin = (encoder.offset / encoder.codes_per_unit - input_map.centre) * input_map.scale

    projection: Projection = NoProjection(inputs=encoder.output)
    if input_map.matrix is not None:
        matrix = input_map.matrix * units
        origin = input_map.matrix @ origin
        if shared_unit:
            units = np.full(len(matrix), shared_unit)
        else:
            extent = np.maximum(np.abs(matrix) @ encoder.limit, _LEAST_DIVISOR)
            units = extent / (ROOM * widths.code_limit)
        projection = _projection(matrix / units[:, None], encoder.output)
    if input_map.offset is not None:
        origin = origin + input_map.offset
    return WideCodes(encoder=encoder, projection=projection, units=units, origin=origin)


def gaussian_shift(model: KernelModel) -> int:
    """log2 of the squared codes over which the kernel halves; negative if codes are too coarse."""
    input_map = model.input_map
    unit = gaussian_extent(model) / _widths(model).code_limit
    if input_map.matrix is None:
        # An offset must hold a centre. Where vectors all agree, a coarser axis harms nothing.
        varying = np.ptp(model.vectors, axis=0) > 0
        centres = np.abs(input_map.centre * input_map.scale)[varying]
        unit = max(unit, centres.max(initial=0) / _LARGEST_CENTRE)
        if input_map.knee is not None:
            unit = max(unit, (input_map.knee * input_map.scale).max() / 2**KNEE_BITS)
    shift = math.floor(2 * math.log2(code_unit(model.kernel.gamma, 0) / unit))
    return min(shift, FRACTION_BITS)
