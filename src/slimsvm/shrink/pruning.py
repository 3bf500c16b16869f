"""Making a first network, and smaller ones from it. Each result is a start for further fitting."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from slimsvm.model.fields import signed_range
from slimsvm.model.widths import Widths, code_unit
from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.distillation import DistillationSet
from slimsvm.shrink.fitting import feature_saliency
from slimsvm.shrink.network import UNBOUNDED, UNIT_GAUSSIAN, Network, Shape

SAMPLE = 3000


def _squared_distances(a: Floats, b: Floats) -> Floats:
    return np.asarray((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T).clip(min=0)


def _means(points: Floats, count: int) -> Floats:
    """A few rounds of k-means, from the first points, which are in random order."""
    centres = points[:count].copy()
    for _ in range(3):
        owner = _squared_distances(points, centres).argmin(axis=1)
        np.add.at(centres, owner, points)
        centres /= 1 + np.bincount(owner, minlength=len(centres))[:, None]
    return centres


def first_network(lessons: DistillationSet, count: int) -> Network:
    """Vectors at cluster centres of each class, and weights by ridge regression."""
    rows, targets = lessons.sample(max(SAMPLE, 10 * count))
    scores = targets.shape[1]
    label = targets.argmax(axis=1) if scores > 1 else (targets[:, 0] > 0.5).astype(int)
    shares = np.sqrt(np.bincount(label))
    quota = np.diff(np.rint(np.r_[0, np.cumsum(shares)] / shares.sum() * count)).astype(int)
    centres = [_means(rows[label == c], max(n, 1)) for c, n in enumerate(quota) if shares[c]]
    vectors = np.vstack(centres)
    # A typical row should feel several vectors, but no fewer than it does in the reference.
    near = np.sort(_squared_distances(rows, vectors), axis=1)[:, min(3, len(vectors) - 1)]
    gain = math.sqrt(0.7 / (np.median(near) or near.mean() or 1.0))
    kernel = UNIT_GAUSSIAN(rows * gain, vectors * gain)
    centred = kernel - kernel.mean(axis=0)
    ridge = 1e-3 * len(rows) * np.eye(len(vectors))
    weights = np.linalg.solve(centred.T @ centred + ridge, centred.T @ targets) * 6
    bias = 6 * (targets.mean(axis=0) - 0.5) - kernel.mean(axis=0) @ weights
    limit, features = lessons.input_map.limit, np.arange(rows.shape[1])
    limit = np.full(len(features), UNBOUNDED) if limit is None else limit * gain
    return Network(
        features, np.full(len(features), gain), limit, None, vectors * gain, weights, bias
    )


def reshaped(network: Network, shape: Shape, lessons: DistillationSet) -> Network:
    if shape.features < network.shape.features:
        network = _fewer_features(network, shape.features, lessons)
    if shape.rank != network.shape.rank:
        network = _projected(network, shape.rank, lessons)
    if shape.vectors < network.shape.vectors:
        network = _fewer_vectors(network, shape.vectors, lessons)
    return network


def _refitted_weights(old: Network, new: Network, lessons: DistillationSet) -> Network:
    """Weights that bring the new network's scores nearest to the old one's."""
    rows, _ = lessons.sample(max(SAMPLE // 2, 4 * len(old.vectors)))
    kernel, scores = new.kernel(rows), old.kernel(rows) @ old.weights + old.bias
    centred = kernel - kernel.mean(axis=0)
    gram = centred.T @ centred
    gram += (0.01 * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram))
    weights = new.weights + np.linalg.solve(gram, centred.T @ (scores - kernel @ new.weights))
    return replace(new, weights=weights, bias=(scores - kernel @ weights).mean(axis=0))


def _fewer_features(network: Network, count: int, lessons: DistillationSet) -> Network:
    kept = np.sort(np.argsort(-feature_saliency(network, lessons), kind="stable")[:count])
    smaller = replace(
        network,
        features=network.features[kept],
        gain=network.gain[kept],
        limit=network.limit[kept],
        matrix=None if network.matrix is None else network.matrix[:, kept],
        vectors=network.vectors[:, kept] if network.matrix is None else network.vectors,
    )
    return _refitted_weights(network, smaller, lessons)


def _projected(network: Network, rank: int, lessons: DistillationSet) -> Network:
    """Keep the directions along which the rows' affinities to the vectors vary most."""
    rows, _ = lessons.sample(SAMPLE)
    offsets = network.vectors - network.vectors.mean(axis=0)
    offsets *= np.linalg.norm(network.weights, axis=1, keepdims=True)
    points = network.points(rows)
    affinities = (points - points.mean(axis=0)) @ offsets.T
    mixes = np.linalg.eigh(affinities.T @ affinities)[1][:, ::-1]
    directions = np.hstack([offsets.T @ mixes, np.eye(points.shape[1], rank)])[:, :rank]
    basis = np.linalg.qr(directions)[0].T
    matrix, limit = basis, network.limit
    if network.matrix is None:
        limit = np.minimum(
            limit, np.abs(lessons.rows).max(axis=(0, 2))[network.features] * network.gain + 1e-4
        )
    else:
        matrix = basis @ network.matrix
    smaller = replace(network, matrix=matrix, limit=limit, vectors=network.vectors @ basis.T)
    return _refitted_weights(network, smaller, lessons)


def _fewer_vectors(network: Network, count: int, lessons: DistillationSet) -> Network:
    """Optimal brain surgeon: drop the vector whose loss the others can best make up for.

    With H the curvature of the squared change in scores, that change is |w_v|^2 / inv(H)_vv.
    Rows near a boundary count most.
    """
    rows, targets = lessons.sample(max(SAMPLE, 6 * len(network.vectors)))
    kernel, weights = network.kernel(rows), network.weights.copy()
    doubt = (targets * (1 - targets)).sum(axis=1) + 0.02
    mean = doubt @ kernel / doubt.sum()
    centred = (kernel - mean) * np.sqrt(doubt)[:, None]
    curvature = centred.T @ centred
    ridge = 0.01 * np.trace(curvature) / len(curvature) + 1e-9
    inverse = np.linalg.inv(curvature + ridge * np.eye(len(curvature)))
    kept = np.ones(len(weights), bool)
    for _ in range(len(weights) - count):
        harm = (weights**2).sum(axis=1) / np.maximum(np.diag(inverse), 1e-300 + ~kept)
        drop = np.where(kept, harm, np.inf).argmin()
        column = inverse[drop] / inverse[drop, drop]
        weights -= np.outer(column, weights[drop])
        inverse -= np.outer(column, inverse[drop])
        kept[drop] = False
    bias = network.bias + mean @ (network.weights - weights)
    return replace(network, vectors=network.vectors[kept], weights=weights[kept], bias=bias)


def _rounding_error(values: Floats, step: float, bits: int) -> float:
    rounded = np.clip(np.rint(values / step), *signed_range(bits)) * step
    return float(np.mean((rounded - values) ** 2))


def on_grid(network: Network, widths: Widths, lessons: DistillationSet) -> tuple[Network, Widths]:
    """Choose the size of a code and of a weight's step, each for the least rounding error."""
    points = network.points(lessons.sample(SAMPLE // 4)[0])

    def error(octave_bits: int) -> float:
        unit = code_unit(1.0, octave_bits)
        step = unit * 2 ** (widths.code_bits - widths.vector_bits)
        of_rows = _rounding_error(points, unit, widths.code_bits)
        return 0.3 * of_rows + _rounding_error(network.vectors, step, widths.vector_bits)

    largest = max(float(np.abs(network.vectors).max()), 1e-3)
    covering = round(2 * math.log2(widths.code_limit * code_unit(1.0, 0) / largest))
    octave_bits = min(np.clip(covering + np.arange(-4, 7), 0, 30).tolist(), key=error)
    reach = widths.code_limit * code_unit(1.0, octave_bits)

    weights, bias = network.weights, network.bias
    if weights.shape[1] > 1:  # what all classes share decides nothing, and would waste the range
        weights = (
            weights
            - (np.median(weights, axis=1) + weights.max(axis=1) + weights.min(axis=1))[:, None] / 3
        )
        bias = bias - bias.mean()
    steps = (
        (np.abs(weights).max() + 1e-6)
        / signed_range(widths.weight_bits)[1]
        * 1.2 ** -np.arange(-1, 8)
    )
    step = min(steps.tolist(), key=lambda step: _rounding_error(weights, step, widths.weight_bits))
    limit = network.limit if network.matrix is not None else np.minimum(network.limit, reach)
    return (
        replace(network, weights=weights, bias=bias, limit=limit, reach=reach),
        replace(widths, octave_bits=octave_bits, weight_step=step),
    )
