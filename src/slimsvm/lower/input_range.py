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


def typical_rows(model: KernelModel) -> Floats:
    """Raw rows that stand in for training data: the vectors, and two corners round them."""
    input_map = model.input_map
    z = model.vectors - (0 if input_map.offset is None else input_map.offset)
    reach = np.full(len(input_map.features), TYPICAL_SPREADS * np.any(input_map.scale != 1))
    if model.is_collapsed:  # its vectors are weights: take what would outweigh the bias
        slopes = model.vectors if input_map.matrix is None else model.vectors @ input_map.matrix
        steepest = np.abs(slopes).max(axis=0)
        at_centre = np.abs(model.score_points(input_map.finish(0 * reach[None]))).max()
        by_slope = (TYPICAL_SPREADS + at_centre) / np.maximum(steepest, 1e-9 * steepest.max() or 1)
        z, reach = np.zeros((1, len(reach))), np.where(reach > 0, reach, by_slope)
    elif input_map.matrix is not None:
        # What a projection drops varies less than what it keeps.
        z = z @ np.linalg.pinv(input_map.matrix).T
        reach = np.maximum(reach, np.abs(z).max())
    reach = np.maximum(reach, np.abs(z).max(axis=0))
    unseen = np.maximum(np.abs(input_map.centre * input_map.scale), reach.max() or 1.0)
    reach = np.where(reach > 0, reach, 0 if model.kernel.kind is KernelKind.GAUSSIAN else unseen)
    used = np.vstack([z, -reach, reach]) / input_map.scale + input_map.centre
    rows = np.zeros((len(used), len(model.schema.features)))
    rows[:, input_map.features] = used if input_map.knee is None else expand(used, input_map.knee)
    return rows


def fading_radius(model: KernelModel) -> float:
    """This far from every vector, a Gaussian model's scores are its bias."""
    total = max(float(np.abs(model.weights).sum()), 1.0)
    return math.sqrt(math.log(total / NEGLIGIBLE) / model.kernel.gamma)


def headrooms(model: KernelModel) -> list[float]:
    """How many times its range a reading may be before it saturates, from the most wanted.

    A power multiplies the bits that this takes by its degree, and may not have them to spare.
    """
    if model.kernel.kind is not KernelKind.POLYNOMIAL:
        return [64.0]
    return [min(64.0, 2 ** (bits / max(model.kernel.degree, 1))) for bits in (15, 9, 3)]
