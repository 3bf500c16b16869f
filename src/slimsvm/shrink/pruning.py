"""Pruning a network's features, dimensions and vectors. Each result is a start for more fitting."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.distillation import SAMPLE_ROWS, DistillationSet
from slimsvm.shrink.fitting import feature_saliency
from slimsvm.shrink.network import LEAST_SCALE, Network, Shape

REFIT_ROWS_PER_VECTOR = 4
CURVATURE_ROWS_PER_VECTOR = 6
"""With many vectors, a sample grows by these two, so that it still determines their weights."""
RIDGE = 0.01
"""Relative to the mean of a Gram matrix's diagonal."""
LEAST_RIDGE = 1e-9
LEAST_DOUBT = 0.02
"""Added to each row's weight in the curvature, so that rows far from a boundary count a little."""
LEAST_DIVISOR = 1e-300


def pruned(network: Network, shape: Shape, examples: DistillationSet) -> Network:
    """The network cut down to `shape`, with its scores on the examples kept as near as can be."""
    if shape.features < network.shape.features:
        network = _fewer_features(network, shape.features, examples)
    if shape.rank != network.shape.rank:
        network = _projected(network, shape.rank, examples)
    if shape.vectors < network.shape.vectors:
        network = _fewer_vectors(network, shape.vectors, examples)
    return network


def _ridged_gram(columns: Floats) -> Floats:
    """columns' columns, with a ridge that makes it safe to invert."""
    gram = columns.T @ columns
    ridge = RIDGE * np.trace(gram) / len(gram) + LEAST_RIDGE
    return np.asarray(gram + ridge * np.eye(len(gram)))


def _refitted_weights(old: Network, new: Network, examples: DistillationSet) -> Network:
    """Weights that bring the new network's scores nearest to the old one's."""
    rows, _ = examples.sample(max(SAMPLE_ROWS // 2, REFIT_ROWS_PER_VECTOR * len(old.vectors)))
    scores = old.scores(rows)
    kernel = new.kernel(rows)
    centred = kernel - kernel.mean(axis=0)
    missing = scores - kernel @ new.weights
    weights = new.weights + np.linalg.solve(_ridged_gram(centred), centred.T @ missing)
    return replace(new, weights=weights, bias=(scores - kernel @ weights).mean(axis=0))


def _fewer_features(network: Network, count: int, examples: DistillationSet) -> Network:
    """Keep the `count` features on which the loss depends most, for their price."""
    saliency = feature_saliency(network, examples)
    if examples.prices is None:
        kept = np.sort(np.argsort(-saliency, kind="stable")[:count])
    else:
        kept = np.arange(len(saliency))
        while len(kept) > count:  # one at a time, since the last user of a filter saves it too
            saved = examples.prices.saved(network.features[kept])
            kept = np.delete(kept, np.argmin(saliency[kept] / saved))
    smaller = replace(
        network,
        features=network.features[kept],
        gain=network.gain[kept],
        limit=network.limit[kept],
        matrix=None if network.matrix is None else network.matrix[:, kept],
        vectors=network.vectors[:, kept] if network.matrix is None else network.vectors,
    )
    return _refitted_weights(network, smaller, examples)


def _projected(network: Network, rank: int, examples: DistillationSet) -> Network:
    """Keep the directions along which the rows' affinities to the vectors vary most."""
    rows, _ = examples.sample(SAMPLE_ROWS)
    offsets = network.vectors - network.vectors.mean(axis=0)
    offsets *= np.linalg.norm(network.weights, axis=1, keepdims=True)
    points = network.points(rows)
    affinities = (points - points.mean(axis=0)) @ offsets.T
    mixes = np.linalg.eigh(affinities.T @ affinities)[1][:, ::-1]  # the strongest first
    # The axes make up the number if there are fewer vectors than dimensions to keep.
    directions = np.hstack([offsets.T @ mixes, np.eye(points.shape[1], rank)])[:, :rank]
    basis = np.linalg.qr(directions)[0].T
    if network.matrix is None:
        matrix = basis
        largest_codes = np.abs(examples.rows).max(axis=(0, 2))[network.features] * network.gain
        limit = np.minimum(network.limit, largest_codes + LEAST_SCALE)
    else:
        limit = network.limit
        matrix = basis @ network.matrix
    smaller = replace(network, matrix=matrix, limit=limit, vectors=network.vectors @ basis.T)
    return _refitted_weights(network, smaller, examples)


def _fewer_vectors(network: Network, count: int, examples: DistillationSet) -> Network:
    """Second-order pruning: drop, one at a time, the vector that the others can best make up for.

    With H the curvature of the squared change in scores, that change is |w_v|^2 / inv(H)_vv
    (Hassibi and Stork's Optimal Brain Surgeon). Rows near a boundary count most.
    """
    sample_rows = max(SAMPLE_ROWS, CURVATURE_ROWS_PER_VECTOR * len(network.vectors))
    rows, targets = examples.sample(sample_rows)
    kernel = network.kernel(rows)
    doubt = (targets * (1 - targets)).sum(axis=1) + LEAST_DOUBT
    mean = doubt @ kernel / doubt.sum()
    centred = (kernel - mean) * np.sqrt(doubt)[:, None]
    inverse = np.linalg.inv(_ridged_gram(centred))
    weights = network.weights.copy()
    kept = np.ones(len(weights), bool)
    for _ in range(len(weights) - count):
        divisors = np.where(kept, np.maximum(np.diag(inverse), LEAST_DIVISOR), 1.0)
        harm = (weights**2).sum(axis=1) / divisors
        drop = np.where(kept, harm, np.inf).argmin()
        column = inverse[drop] / inverse[drop, drop]
        weights -= np.outer(column, weights[drop])
        inverse -= np.outer(column, inverse[drop])
        kept[drop] = False
    bias = network.bias + mean @ (network.weights - weights)
    return replace(network, vectors=network.vectors[kept], weights=weights[kept], bias=bias)
