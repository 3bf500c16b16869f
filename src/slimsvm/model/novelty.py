"""How strange an input is to a one-class model, and which of its features make it so."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.model.decision import RuleKind
from slimsvm.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from slimsvm.model.integer_model import IntegerModel
    from slimsvm.model.kernel_model import KernelModel

_THRESHOLD_BITS = 12
NOVELTY_THRESHOLD = 1 << _THRESHOLD_BITS
"""From this novelty on, an input is an anomaly, or unknown."""
MOST_NOVELTY = 2**16 - 1


@dataclass(frozen=True)
class NoveltyScale:
    """novelty = clip(NOVELTY_THRESHOLD + floor((score - first) / 2^shift)), to 16 bits.

    Parameters
    ----------
    first : The least score of an anomaly.
    shift : At it, the threshold's own size spans between half of the novelties below it and all.
    """

    first: int
    shift: int

    @classmethod
    def of(cls, model: IntegerModel) -> NoveltyScale:
        """That of a one-class model."""
        size = min(abs(model.source.bias[0]) / model.score_unit, model.head.largest_score)
        shift = max(0, int(size).bit_length() - _THRESHOLD_BITS)
        return cls(first=0 if model.rule.zero_is_positive else 1, shift=shift)

    @property
    def least_score(self) -> int:
        """That of a novelty of 0."""
        return self.first - (NOVELTY_THRESHOLD << self.shift)

    def __call__(self, scores: Ints) -> Ints:
        """[row] for `scores` [row, 1]."""
        steps = (scores[:, 0] - self.first) >> self.shift
        return np.asarray(np.clip(NOVELTY_THRESHOLD + steps, 0, MOST_NOVELTY))


def blame(model: KernelModel, X: Floats) -> Floats:
    """[row, feature] the share of each row's squared distance from its nearest vector that would
    vanish if that reading alone were free to change.

    With the gap r and the projection M, reading j can take away (M' r)_j^2 / (M' M)_jj. So a spike
    is blamed on its own feature, and not on those that were expected to follow it.
    """
    input_map = model.input_map
    scaled = input_map.unclipped(X)
    if input_map.limit is not None:
        scaled = np.clip(scaled, -input_map.limit, input_map.limit)
    matrix = input_map.matrix
    points = input_map.finish(scaled) if matrix is None else scaled @ matrix.T
    if matrix is not None and input_map.offset is not None:
        points = points + input_map.offset
    distances = squared_distances(points, model.vectors)
    if model.rule.kind is RuleKind.NEAREST:
        distances = distances * model.weights.T
    gaps = points - model.vectors[distances.argmin(axis=1)]
    tiny = np.finfo(float).tiny
    removable = gaps**2
    if matrix is not None:
        removable = (gaps @ matrix) ** 2 / ((matrix**2).sum(axis=0) + tiny)
    shares = np.zeros(X.shape)
    shares[:, input_map.features] = removable / ((gaps**2).sum(axis=1, keepdims=True) + tiny)
    return shares
