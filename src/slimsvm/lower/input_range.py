"""The range of readings that a model's integer form must cover."""

from __future__ import annotations

import math

import numpy as np

from slimsvm.model.input_map import expand
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats

TYPICAL_SPREADS = 4.0
"""Where a scaler is all there is to go by, readings lie within so many of its units."""
NEGLIGIBLE = 1e-7
"""A share of the margin."""
_LEAST_SLOPE = 1e-9
"""A share of the steepest."""
_MOST_HEADROOM = 64.0
_HEADROOM_BITS = 15, 9, 3
"""The bits of a power that may go to headroom, from the most wanted."""


def _extent_by_slopes(model: KernelModel) -> Floats:
    """[used feature] how far from its centre each alone would outweigh a linear model's bias."""
    input_map = model.input_map
    slopes = model.vectors if input_map.matrix is None else model.vectors @ input_map.matrix
    steepest = np.abs(slopes).max(axis=0)
    least_slope = _LEAST_SLOPE * steepest.max() or 1
    centre = np.zeros((1, len(input_map.features)))
    at_centre = np.abs(model.score_points(input_map.finish(centre))).max()
    return np.asarray((TYPICAL_SPREADS + at_centre) / np.maximum(steepest, least_slope))


def typical_rows(model: KernelModel) -> Floats:
    """[row, feature] readings that stand in for training data: the vectors, then two corners."""
    input_map = model.input_map
    used = len(input_map.features)
    is_scaled = np.any(input_map.scale != 1)
    extent: Floats = np.full(used, TYPICAL_SPREADS if is_scaled else 0.0)
    z = model.vectors if input_map.offset is None else model.vectors - input_map.offset
    if model.is_collapsed:  # its vectors are weights, and say nothing of the readings
        z = np.zeros((1, used))
        if not is_scaled:
            extent = _extent_by_slopes(model)
    elif input_map.matrix is not None:
        # What a projection drops varies less than what it keeps.
        z = z @ np.linalg.pinv(input_map.matrix).T
        extent = np.maximum(extent, np.abs(z).max())
    extent = np.maximum(extent, np.abs(z).max(axis=0))
    if model.kernel.kind is not KernelKind.GAUSSIAN:
        unseen = np.maximum(np.abs(input_map.centre * input_map.scale), extent.max() or 1.0)
        extent = np.where(extent > 0, extent, unseen)

    readings: Floats = np.vstack([z, -extent, extent]) / input_map.scale + input_map.centre
    if input_map.knee is not None:
        readings = expand(readings, input_map.knee)
    rows = np.zeros((len(readings), len(model.schema.features)))
    rows[:, input_map.features] = readings
    return rows


def fading_radius(model: KernelModel) -> float:
    """This far from every vector, a Gaussian model's scores are its bias."""
    total = max(float(np.abs(model.weights).sum()), 1.0)
    return math.sqrt(math.log(total / NEGLIGIBLE) / model.kernel.gamma)


def gaussian_extent(model: KernelModel) -> float:
    """How far points must go for clipping to change no score: past it, every kernel has faded."""
    input_map = model.input_map
    vectors = model.vectors if input_map.offset is None else model.vectors - input_map.offset
    farthest = float(np.abs(vectors).max())
    if input_map.matrix is not None:
        clipped_at = input_map.matrix_limit or np.inf
    else:
        clipped_at = np.inf if input_map.limit is None else input_map.limit.max()
    return max(min(farthest + fading_radius(model), clipped_at), farthest)


def headrooms(model: KernelModel) -> list[float]:
    """How many times its range a reading may be before it saturates, from the most wanted.

    A power multiplies the bits that this takes by its degree, and may not have them to spare.
    """
    if model.kernel.kind is not KernelKind.POLYNOMIAL:
        return [_MOST_HEADROOM]
    degree = max(model.kernel.degree, 1)
    return [min(_MOST_HEADROOM, 2 ** (bits / degree)) for bits in _HEADROOM_BITS]
