"""Pruning a network's features, dimensions and vectors. Each result is a start for more fitting."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from slimsvm.runtime.arrays import Floats
from slimsvm.shrink.descent import LEAST_LOG
from slimsvm.shrink.distillation import SAMPLE_ROWS, DistillationSet
from slimsvm.shrink.fitting import feature_saliency
from slimsvm.shrink.network import LEAST_SCALE, Network, Shape

ROWS_PER_VECTOR = 10
"""With many vectors, a sample grows so that each is still the strongest somewhere."""
ROUNDS = 6
"""A cut of vectors takes at least so many rounds, and weighs the others again after each."""


def pruned(network: Network, shape: Shape, examples: DistillationSet) -> Network:
    """The network cut down to `shape`, with its scores on the examples kept as near as can be."""
    if shape.features < network.shape.features:
        network = _fewer_features(network, shape.features, examples)
    if shape.rank != network.shape.rank:
        network = _projected(network, shape.rank, examples)
    if shape.vectors < network.shape.vectors:
        network = _fewer_vectors(network, shape.vectors, examples)
    return network


def _with_same_levels(old: Network, new: Network, examples: DistillationSet) -> Network:
    """Heights at which each vector's exponent is as it was, where it is its class's strongest."""
    rows, targets = examples.sample(SAMPLE_ROWS // 2)
    before = old.exponents(rows)
    is_strongest = before == old.rule.strongest(before)[:, old.owners]
    relevance = is_strongest * targets[:, old.owners] + 1 / len(rows)
    lost = np.average(before - new.exponents(rows), axis=0, weights=relevance)
    return replace(new, heights=new.heights + lost)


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
    return _with_same_levels(network, smaller, examples)


def _projected(network: Network, rank: int, examples: DistillationSet) -> Network:
    """Keep the directions along which the rows' affinities to the vectors vary most."""
    rows, _ = examples.sample(SAMPLE_ROWS)
    offsets = network.vectors - network.vectors.mean(axis=0)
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
    return _with_same_levels(network, smaller, examples)


def _fewer_vectors(network: Network, count: int, examples: DistillationSet) -> Network:
    """Drop the vectors whose loss adds least to the cross-entropy, a few at a time.

    Two vectors of a class may each make up for the other, so a round takes only one of a class.
    """
    rows, targets = examples.sample(max(SAMPLE_ROWS, ROWS_PER_VECTOR * len(network.vectors)))
    classes = targets.shape[1]
    exponents = network.exponents(rows)
    members = [np.flatnonzero(network.owners == label) for label in range(classes)]
    per_round = math.ceil((len(network.vectors) - count) / ROUNDS)
    while (excess := sum(map(len, members)) - max(count, classes)) > 0:
        scores = np.column_stack([exponents[:, own].max(axis=1) for own in members])
        chances = softmax(scores, axis=1)
        harms = [
            _harms(exponents[:, own], chances[:, label], targets[:, label])
            for label, own in enumerate(members)
        ]
        least = np.array([own.min() for own in harms])
        for label in np.argsort(least, kind="stable")[: min(per_round, excess)]:
            if np.isfinite(least[label]):
                members[label] = np.delete(members[label], harms[label].argmin())
    kept = np.concatenate(members)
    return replace(
        network,
        vectors=network.vectors[kept],
        sharpness=network.sharpness[kept],
        heights=network.heights[kept],
        owners=network.owners[kept],
    )


def _harms(exponents: Floats, chances: Floats, targets: Floats) -> Floats:
    """[vector] what the loss gains without each of a class's vectors; infinite for its last.

    `exponents` is [row, vector], and `chances` and `targets` are the class's, [row]. Where its
    score falls by f, the cross-entropy gains target f + log(1 - chance (1 - exp(-f))).
    """
    count = exponents.shape[1]
    if count == 1:
        return np.array([np.inf])
    runner_up, strongest = np.partition(exponents, -2, axis=1)[:, -2:].T
    fall = np.minimum(strongest - runner_up, -LEAST_LOG)
    gained = targets * fall + np.log1p(chances * np.expm1(-fall))
    return np.asarray(np.bincount(exponents.argmax(axis=1), gained, count))
