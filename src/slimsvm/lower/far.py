"""Far vectors and far rows, which would leave evenly spaced codes too coarse for all the others."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slimsvm.lower.input_range import fading_radius
from slimsvm.lower.wide_codes import gaussian_shift
from slimsvm.model.far import last_before_jump
from slimsvm.model.input_map import compress
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats

USABLE_SHIFT = 10
"""From this `gaussian_shift` on, a Gaussian is 32 evenly spaced codes wide."""
SAME_SCORE = 1e-3
"""A share of the margin."""


def with_far_vectors_drawn_in(model: KernelModel) -> KernelModel | None:
    """A Gaussian model with a knee in each feature that has far vectors, or None if none has.

    The knee lies past where the other vectors' kernels fade, so nothing changes for rows among
    them. A far vector keeps its place among the readings, but is felt over a wider range of them.
    That blurs a cluster of far vectors, which gives None too if evenly spaced codes can serve.
    """
    input_map = model.input_map
    if not input_map.only_scales:
        return None
    readings = model.vectors / input_map.scale + input_map.centre
    fading = fading_radius(model) / np.abs(input_map.scale)
    ordinary = last_before_jump(np.abs(readings), fading)
    bent = np.isfinite(ordinary)
    if not bent.any():
        return None
    knee = np.where(bent, 2 ** np.ceil(np.log2(ordinary + fading)), 0.0)
    centre = compress(input_map.centre, knee)
    vectors = np.where(bent, (compress(readings, knee) - centre) * input_map.scale, model.vectors)
    drawn_in = replace(
        model, input_map=replace(input_map, centre=centre, knee=knee), vectors=vectors
    )
    far = np.any(np.abs(readings) > ordinary, axis=1)
    before, after = (
        each.in_batches(each.score_points, each.vectors[far]) for each in (model, drawn_in)
    )
    blurred = np.abs(after - before).max() > SAME_SCORE
    return None if blurred and gaussian_shift(model) >= USABLE_SHIFT else drawn_in


def without_far_readings(model: KernelModel, X: Floats) -> Floats | None:
    """Raw rows X with their far readings missing, or None if they have none."""
    sizes = np.abs(model.input_map.unclipped(X))
    typical = np.array([np.median(own[own > 0]) if own.any() else 1.0 for own in sizes.T])
    row, used = np.nonzero(sizes > last_before_jump(sizes, typical))
    if not len(row):
        return None
    ordinary = X.copy()
    ordinary[row, model.input_map.features[used]] = np.nan
    return ordinary
