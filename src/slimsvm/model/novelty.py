"""How strange an input is to a one-class model, and which of its features make it so."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.model.decision import RuleKind
from slimsvm.model.kernel import KernelKind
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
    """novelty = clip(NOVELTY_THRESHOLD + floor((score - first) / step)), to 16 bits.

    Parameters
    ----------
    first : The least score of an anomaly.
    step : The scores that one novelty spans. The least score that it tells apart fits their type.
    """

    first: int
    step: int

    @classmethod
    def of(cls, model: IntegerModel) -> NoveltyScale:
        """That of a one-class model.

        Without a `novelty_span`, the step is a power of two, which takes no division. The
        threshold's own size then spans between half of the novelties below it and all.
        """
        span = model.source.novelty_span
        real_size = span or abs(model.source.bias[0])
        size = int(min(real_size / model.score_unit, model.head.largest_score))
        if span:
            step = max(1, size >> _THRESHOLD_BITS)
        else:
            step = 1 << max(0, size.bit_length() - _THRESHOLD_BITS)
        return cls(first=0 if model.rule.zero_is_positive else 1, step=step)

    @property
    def least_score(self) -> int:
        """That of a novelty of 0."""
        return self.first - NOVELTY_THRESHOLD * self.step

    def __call__(self, scores: Ints) -> Ints:
        """[row] for `scores` [row, 1]."""
        steps = (scores[:, 0] - self.first) // self.step
        return np.asarray(np.clip(NOVELTY_THRESHOLD + steps, 0, MOST_NOVELTY))


def real_novelty(model: KernelModel, scores: Floats) -> Ints:
    """[row] as `NoveltyScale`, for the `scores` [row] of a real-valued one-class model."""
    span = model.novelty_span or abs(model.bias[0]) or 1.0
    is_anomaly = model.rule.decide(scores[:, None]) == 1
    with np.errstate(over="ignore"):
        steps = np.floor(np.nan_to_num(scores) / span * NOVELTY_THRESHOLD)
    steps = np.where(is_anomaly, steps, np.minimum(steps, -1))
    return np.asarray(np.clip(NOVELTY_THRESHOLD + steps, 0, MOST_NOVELTY), np.int64)


def _blame_by_score(model: KernelModel, X: Floats) -> Floats:
    """[row, feature] the share of the score's rise over that of the centre that would vanish if
    the reading went back to its centre, as a missing one does."""
    scores = model.score_batch(X)[:, 0]
    rises = scores - model.score_batch(np.full((1, X.shape[1]), np.nan))[0]
    # Where the centre is itself stranger, the score's rise over the threshold is what must go.
    rises = np.maximum(rises, scores)
    shares = np.zeros(X.shape)
    for feature in model.input_map.features:
        mended = X.copy()
        mended[:, feature] = np.nan
        drops = np.clip(scores - model.score_batch(mended)[:, 0], 0, rises)
        np.divide(drops, rises, out=shares[:, feature], where=rises > 0)
    return shares


def blame(model: KernelModel, X: Floats) -> Floats:
    """[row, feature] the share of each row's squared distance from its nearest vector that would
    vanish if that reading alone were free to change.

    With the gap r and the projection M, reading j can take away (M' r)_j^2 / (M' M)_jj. So a spike
    is blamed on its own feature, and not on those that were expected to follow it. A kernel of a
    dot product knows no distance, so there the share is of the score.
    """
    if model.kernel.kind not in (KernelKind.GAUSSIAN, KernelKind.DISTANCE):
        return _blame_by_score(model, X)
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
