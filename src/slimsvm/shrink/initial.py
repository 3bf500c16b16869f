"""The first network of a chain, before any fitting."""

from __future__ import annotations

import math

import numpy as np

from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.distillation import SAMPLE_ROWS, DistillationSet
from slimsvm.shrink.network import UNBOUNDED, UNIT_GAUSSIAN, Network

ROWS_PER_VECTOR = 10
"""The fewest in the sample."""
K_MEANS_ROUNDS = 3
FELT_VECTORS = 4
FELT_EXPONENT = 0.7
"""At the farthest of its FELT_VECTORS nearest vectors, a typical row's kernel is exp(-this)."""
RIDGE = 1e-3
"""Per row of the sample."""
LOGIT_PER_PROBABILITY = 6
"""The slope of the straight line that stands in for the logit."""


def first_network(examples: DistillationSet, count: int) -> Network:
    """About `count` vectors at cluster centres of each class, and weights by ridge regression."""
    rows, targets = examples.sample(max(SAMPLE_ROWS, ROWS_PER_VECTOR * count))
    vectors = _class_centres(rows, targets, count)
    gain = _common_gain(rows, vectors)

    kernel = UNIT_GAUSSIAN(rows * gain, vectors * gain)
    centred = kernel - kernel.mean(axis=0)
    gram = centred.T @ centred + RIDGE * len(rows) * np.eye(len(vectors))
    weights = np.linalg.solve(gram, centred.T @ targets) * LOGIT_PER_PROBABILITY
    mean_logits = LOGIT_PER_PROBABILITY * (targets.mean(axis=0) - 0.5)

    features = rows.shape[1]
    limit = examples.input_map.limit
    return Network(
        features=np.arange(features),
        gain=np.full(features, gain),
        limit=np.full(features, UNBOUNDED) if limit is None else limit * gain,
        matrix=None,
        vectors=vectors * gain,
        weights=weights,
        bias=mean_logits - kernel.mean(axis=0) @ weights,
    )


def _class_centres(rows: Floats, targets: Floats, count: int) -> Floats:
    """The classes share the centres by the square roots of their sizes. Each gets at least one."""
    single = targets.shape[1] == 1
    labels = (targets[:, 0] > 0.5).astype(int) if single else targets.argmax(axis=1)
    shares = np.sqrt(np.bincount(labels))
    edges = np.rint(np.r_[0, np.cumsum(shares)] / shares.sum() * count)
    counts = np.diff(edges).astype(int)
    return np.vstack(
        [_k_means(rows[labels == label], max(counts[label], 1)) for label in np.flatnonzero(shares)]
    )


def _k_means(points: Floats, count: int) -> Floats:
    """A few rounds of k-means, from the first points, which are in random order."""
    centres = points[:count].copy()
    for _ in range(K_MEANS_ROUNDS):
        owner = _squared_distances(points, centres).argmin(axis=1)
        np.add.at(centres, owner, points)
        centres /= 1 + np.bincount(owner, minlength=len(centres))[:, None]
    return centres


def _common_gain(rows: Floats, vectors: Floats) -> float:
    """One gain for all features, at which a typical row feels several vectors."""
    distances = np.sort(_squared_distances(rows, vectors), axis=1)
    farthest_felt = distances[:, min(FELT_VECTORS, len(vectors)) - 1]
    typical = np.median(farthest_felt) or farthest_felt.mean() or 1.0
    return math.sqrt(FELT_EXPONENT / typical)


def _squared_distances(a: Floats, b: Floats) -> Floats:
    return np.asarray((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T).clip(min=0)
