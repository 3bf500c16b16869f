"""The first network of a chain, before any fitting."""

from __future__ import annotations

import math

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.distillation import SAMPLE_ROWS, DistillationSet
from slimsvm.shrink.network import UNBOUNDED, Network

ROWS_PER_VECTOR = 10
"""The fewest in the sample."""
K_MEANS_ROUNDS = 3
FELT_VECTORS = 4
FELT_EXPONENT = 2.8
"""At the farthest of its FELT_VECTORS nearest vectors, a typical row's exponent is minus this."""


def first_network(examples: DistillationSet, count: int) -> Network:
    """About `count` alike Gaussians at cluster centres of each class."""
    rows, targets = examples.sample(max(SAMPLE_ROWS, ROWS_PER_VECTOR * count))
    centres = _class_centres(rows, targets, count)
    vectors = np.vstack(centres)
    gain = _common_gain(rows, vectors)
    features = rows.shape[1]
    limit = examples.input_map.limit
    return Network(
        features=np.arange(features),
        gain=np.full(features, gain),
        limit=np.full(features, UNBOUNDED) if limit is None else limit * gain,
        matrix=None,
        vectors=vectors * gain,
        sharpness=np.ones(len(vectors)),
        heights=np.zeros(len(vectors)),
        owners=np.repeat(np.arange(len(centres)), [len(own) for own in centres]),
    )


def _class_centres(rows: Floats, targets: Floats, count: int) -> list[Floats]:
    """The classes share the centres by the square roots of their sizes.

    Each gets at least one. If it is likeliest at no row, that is the row where it comes nearest.
    """
    labels = targets.argmax(axis=1)
    shares = np.sqrt(np.bincount(labels, minlength=targets.shape[1]))
    edges = np.rint(np.r_[0, np.cumsum(shares)] / shares.sum() * count)
    counts = np.diff(edges).astype(int).clip(min=1)
    return [
        _k_means(rows[labels == label], counts[label]) if share else rows[[chances.argmax()]]
        for label, (share, chances) in enumerate(zip(shares, targets.T, strict=True))
    ]


def _k_means(points: Floats, count: int) -> Floats:
    """A few rounds of k-means, from the first points, which are in random order."""
    centres = points[:count].copy()
    for _ in range(K_MEANS_ROUNDS):
        owner = squared_distances(points, centres).argmin(axis=1)
        np.add.at(centres, owner, points)
        centres /= 1 + np.bincount(owner, minlength=len(centres))[:, None]
    return centres


def _common_gain(rows: Floats, vectors: Floats) -> float:
    """One gain for all features, at which a typical row feels several vectors."""
    distances = np.sort(squared_distances(rows, vectors), axis=1)
    farthest_felt = distances[:, min(FELT_VECTORS, len(vectors)) - 1]
    typical = np.median(farthest_felt) or farthest_felt.mean() or 1.0
    return math.sqrt(FELT_EXPONENT / typical)
