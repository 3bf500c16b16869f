"""A design's candidates as finished models, which can be exported in place of the chosen one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slimsvm.data.splits import sample
from slimsvm.designer.choice import Candidate
from slimsvm.designer.selection import Selection
from slimsvm.lower.rounding import with_far_distance
from slimsvm.model.integer_model import IntegerModel

FAR_EFFORT = 2**27
"""Rows times vector entries, to find how far from its vectors a candidate's training rows lie."""
FEWEST_FAR_ROWS, MOST_FAR_ROWS = 1000, 10_000


def finished(candidate: Candidate, selection: Selection) -> IntegerModel:
    """With all that the chosen model has: its flag for far rows, its guard and its front end."""
    if candidate is selection.chosen:
        return selection.on_chip
    model = candidate.model
    if not selection.request.anomaly:
        random = np.random.default_rng(selection.request.seed)
        count = np.clip(FAR_EFFORT // model.vectors.size, FEWEST_FAR_ROWS, MOST_FAR_ROWS)
        rows = sample(selection.training, int(count), random).observed(random)
        model = with_far_distance(replace(model, guard=selection.model.guard), rows.X)
    return selection.meter.on_chip(model)
