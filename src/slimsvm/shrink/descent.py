"""Minibatch Adam on a network of Gaussians.

    c = clip(gain u, +-limit)        z = clip(P c, +-point_limit), or c without a projection
    a_v = height_v - sharpness_v |z - V_v|^2        s_k = log(sum of exp(b a_v)) / b, over class k

On the chip, b is infinite: a class's score is its largest a_v. Here b starts small and doubles, so
that vectors near the strongest learn too. The loss is the cross-entropy of softmax(s) against soft
targets. Activations are [unit, row of the batch], so that every loop runs on whole vectors.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import (
    LANES,
    Vector,
    compiled,
    exp_minus,
    inner,
    load,
    maximum,
    minimum,
    singles,
    splat,
    square_root,
    store,
    total,
    variable,
    where_greater,
)

BATCH = 64
"""Rows in one step."""
TILE = 4
"""Rows of a matrix product that are computed together."""
LEAST_LOG = -20.0
"""The floor on the logarithm of a vector's or a class's odds against the likeliest."""

MEAN_KEPT, MEAN_GAINED = 0.9, 0.1
"""Adam's beta 1, and its complement."""
SQUARE_KEPT, SQUARE_GAINED = 0.99, 0.01
"""Adam's beta 2, and its complement."""
ADAM_EPSILON = 1e-6
TINY_GRADIENT = 1e-12
"""Added to every gradient, so that no moment decays into the slow subnormal numbers."""


class Parameters(NamedTuple):
    """Views of one flat array. Rows are padded to whole tiles, and columns to whole vectors."""

    flat: Floats
    gain: Floats  # [feature]
    limit: Floats  # [feature]
    matrix: Floats  # [dimension, feature]; no rows without a projection
    vectors: Floats  # [vector, dimension]
    sharpness: Floats  # [vector]
    heights: Floats  # [vector]


class AdamState(NamedTuple):
    """How Adam moves the flat parameters, and what it remembers.

    Every array has one entry for each parameter.
    """

    rate: Floats  # the learning rate
    low: Floats  # the ends of its range
    high: Floats
    mean: Floats  # Adam's running moments
    square: Floats


class Activations(NamedTuple):
    """Each is [unit, BATCH], apart from `turned`, which is scratch for a transpose."""

    codes: Floats
    points: Floats
    distances: Floats
    scores: Floats
    totals: Floats  # for each class, the sum of its vectors' odds against its strongest
    odds: Floats
    exponent_slope: Floats
    point_slope: Floats
    code_slope: Floats
    turned: Floats


class Task(NamedTuple):
    """The distillation set, and the network's sizes without their padding."""

    rows: Floats  # [batch, feature, BATCH]
    targets: Floats  # [batch, class, BATCH]
    features: Ints  # which of them the network reads
    starts: Ints  # [class + 1] where each class's vectors start, and the last one's end
    dimensions: int
    vectors: int
    point_limit: float


@inner
def _product(
    out: Floats, a: Floats, turn: int, b: Floats, rows: int, terms: int, columns: int
) -> None:
    """out = a @ b, or a.T @ b if `turn`, in tiles of four rows by one vector."""
    down, along = (1, a.shape[1]) if turn else (a.shape[1], 1)
    for i in range(0, rows, TILE):
        for j in range(0, columns, LANES):
            s0 = s1 = s2 = s3 = singles(0.0)
            for t in range(terms):
                row = load(b, t * b.shape[1] + j)
                at = i * down + t * along
                s0 = row * splat(a, at) + s0
                s1 = row * splat(a, at + down) + s1
                s2 = row * splat(a, at + 2 * down) + s2
                s3 = row * splat(a, at + 3 * down) + s3
            for r, sums in enumerate((s0, s1, s2, s3)):
                store(out, (i + r) * out.shape[1] + j, sums)


@inner
def _over_batch(out: Floats, a: Floats, rows: int, b: Floats, columns: int, turned: Floats) -> None:
    """out = a @ b.T: a gradient summed over the batch."""
    for row in range(BATCH):
        for j in range(0, columns, LANES):
            store(turned, row * turned.shape[1] + j, 0.0)
        for j in range(columns):
            turned[row, j] = b[j, row]
    _product(out, a, variable(0), turned, rows, variable(BATCH), columns)


@inner
def _forward(task: Task, batch: int, p: Parameters, act: Activations) -> None:
    """Fill a batch's codes, points and distances, and its scores by the strongest vectors."""
    features = len(task.features)
    for j in range(features):
        at = (batch * task.rows.shape[1] + task.features[j]) * BATCH
        for b in range(0, BATCH, LANES):
            scaled = load(task.rows, at + b) * p.gain[j]
            store(act.codes, j * BATCH + b, maximum(minimum(scaled, p.limit[j]), -p.limit[j]))
    width = variable(BATCH)
    plain = variable(0)
    if len(p.matrix):
        _product(act.points, p.matrix, plain, act.codes, task.dimensions, features, width)
        for at in range(0, task.dimensions * BATCH, LANES):
            capped = minimum(load(act.points, at), task.point_limit)
            store(act.points, at, maximum(capped, -task.point_limit))

    # |z - V|^2 = |z|^2 + |V|^2 - 2 z.V
    _product(act.distances, p.vectors, plain, act.points, task.vectors, task.dimensions, width)
    for b in range(0, BATCH, LANES):
        norm = singles(0.0)
        for d in range(task.dimensions):
            norm = load(act.points, d * BATCH + b) * load(act.points, d * BATCH + b) + norm
        store(act.turned, b, norm)
    for k in range(len(task.starts) - 1):
        for b in range(0, BATCH, LANES):
            store(act.scores, k * BATCH + b, -np.inf)
        for v in range(task.starts[k], task.starts[k + 1]):
            squares = singles(0.0)
            for d in range(0, task.dimensions, LANES):
                part = load(p.vectors, v * p.vectors.shape[1] + d)
                squares = part * part + squares
            own = total(squares)
            for b in range(0, BATCH, LANES):
                distance = load(act.turned, b) + own - load(act.distances, v * BATCH + b) * 2.0
                store(act.distances, v * BATCH + b, distance)
                exponent = p.heights[v] - distance * p.sharpness[v]
                store(act.scores, k * BATCH + b, maximum(exponent, load(act.scores, k * BATCH + b)))


@inner
def _top_score(act: Activations, classes: int, b: int) -> Vector:
    top = singles(-np.inf)
    for k in range(classes):
        top = maximum(load(act.scores, k * BATCH + b), top)
    return top


@inner
def _summed_loss(task: Task, batch: int, act: Activations) -> float:
    """Of the scores as the chip has them."""
    classes = len(task.starts) - 1
    loss = 0.0
    for b in range(0, BATCH, LANES):
        top = _top_score(act, classes, b)
        sums = singles(0.0)
        for k in range(classes):
            behind = maximum(load(act.scores, k * BATCH + b) - top, LEAST_LOG)
            loss -= total(behind * load(task.targets, (batch * classes + k) * BATCH + b))
            sums = sums + exp_minus(behind, 0.0)
        store(act.turned, 0, sums)
        for lane in range(LANES):
            loss += np.log(act.turned[0, lane])
    return loss


@inner
def _exponent_slopes(
    task: Task, batch: int, p: Parameters, act: Activations, doublings: int
) -> None:
    """Fill the loss's slope in each exponent, with b = 2^doublings."""
    classes = len(task.starts) - 1
    hardness = float(1 << doublings)
    slope = act.exponent_slope
    for b in range(0, BATCH, LANES):
        top = _top_score(act, classes, b)
        all_odds = singles(0.0)
        for k in range(classes):
            strongest = load(act.scores, k * BATCH + b)
            sums = singles(0.0)
            for v in range(task.starts[k], task.starts[k + 1]):
                exponent = p.heights[v] - load(act.distances, v * BATCH + b) * p.sharpness[v]
                behind = minimum((exponent - strongest) * hardness, 0.0)
                share = exp_minus(maximum(behind, LEAST_LOG), 0.0)
                store(slope, v * BATCH + b, share)
                sums = sums + share
            store(act.totals, k * BATCH + b, sums)
            for _ in range(doublings):
                sums = square_root(sums)
            odds = exp_minus(maximum(strongest - top, LEAST_LOG), 0.0) * sums
            store(act.odds, k * BATCH + b, odds)
            all_odds = all_odds + odds
        for k in range(classes):
            target = load(task.targets, (batch * classes + k) * BATCH + b)
            miss = load(act.odds, k * BATCH + b) / all_odds - target
            per_share = miss / load(act.totals, k * BATCH + b)
            for v in range(task.starts[k], task.starts[k + 1]):
                store(slope, v * BATCH + b, load(slope, v * BATCH + b) * per_share)


@inner
def _backward(task: Task, batch: int, p: Parameters, act: Activations, g: Parameters) -> None:
    """Fill the gradient `g`, from the slopes in the exponents."""
    features = len(task.features)
    dimensions = task.dimensions
    width = variable(BATCH)
    turn = variable(1)

    # With t = 2 sharpness dL/da, dL/dV_v sums t (z - V_v) over rows, and dL/dz t (V_v - z) over v.
    t = act.exponent_slope
    for v in range(task.vectors):
        sums, by_distance = singles(0.0), singles(0.0)
        for at in range(v * BATCH, (v + 1) * BATCH, LANES):
            slope = load(t, at)
            sums = sums + slope
            by_distance = slope * load(act.distances, at) + by_distance
            store(t, at, slope * (2 * p.sharpness[v]))
        g.heights[v] = total(sums)
        g.sharpness[v] = -total(by_distance)
    _over_batch(g.vectors, t, task.vectors, act.points, dimensions, act.turned)
    for v in range(task.vectors):
        pull = 2 * p.sharpness[v] * g.heights[v]
        for at in range(v * p.vectors.shape[1], v * p.vectors.shape[1] + dimensions, LANES):
            store(g.vectors, at, load(g.vectors, at) - load(p.vectors, at) * pull)
    _product(act.point_slope, p.vectors, turn, t, dimensions, task.vectors, width)
    point_limit = task.point_limit if len(p.matrix) else np.inf
    for b in range(0, BATCH, LANES):
        sums = singles(0.0)
        for v in range(task.vectors):
            sums = sums + load(t, v * BATCH + b)
        for at in range(b, dimensions * BATCH, BATCH):
            z = load(act.points, at)
            slope = load(act.point_slope, at) - z * sums
            store(act.point_slope, at, where_greater(point_limit, maximum(z, 0.0 - z), slope, 0.0))

    if len(p.matrix):
        _over_batch(g.matrix, act.point_slope, dimensions, act.codes, features, act.turned)
        _product(act.code_slope, p.matrix, turn, act.point_slope, features, dimensions, width)
    for j in range(features):
        at = (batch * task.rows.shape[1] + task.features[j]) * BATCH
        # A code moves with its gain where it is not clipped, and with its limit where it is.
        inside, clipped = singles(0.0), singles(0.0)
        for b in range(0, BATCH, LANES):
            c = load(act.codes, j * BATCH + b)
            slope = load(act.code_slope, j * BATCH + b)
            free = where_greater(p.limit[j], maximum(c, 0.0 - c), slope, 0.0)
            inside = free * load(task.rows, at + b) + inside
            clipped = (slope - free) * c + clipped
        g.gain[j] = total(inside)
        g.limit[j] = total(clipped) / p.limit[j]


@compiled
def run(
    task: Task,
    order: Ints,
    paces: Floats,
    doublings: Ints,
    parameters: Parameters,
    gradient: Parameters,
    adam: AdamState,
    act: Activations,
    saliency: Floats,
) -> float:
    """One Adam step for each batch of `order`, at its pace times the parameters' rates.

    `doublings` gives each batch's b.

    With no paces, nothing moves: the summed loss is returned, and `saliency` gains, for each
    feature, the squares of the first-order changes in the loss if it were set to its centre.
    """
    rate, low, high, mean, square = adam
    learning = len(paces) > 0
    loss = 0.0
    for number, batch in enumerate(order):
        _forward(task, batch, parameters, act)
        if not learning:
            loss += _summed_loss(task, batch, act)
        if learning or len(saliency):
            _exponent_slopes(task, batch, parameters, act, doublings[number])
            _backward(task, batch, parameters, act, gradient)
        for j in range(len(saliency)):
            for at in range(j * BATCH, (j + 1) * BATCH, LANES):
                change = load(act.code_slope, at) * load(act.codes, at)
                saliency[j] += total(change * change)
        if learning:
            for i in range(0, len(rate), LANES):
                value = load(parameters.flat, i)
                g = load(gradient.flat, i) + TINY_GRADIENT
                m = load(mean, i) * MEAN_KEPT + g * MEAN_GAINED
                s = load(square, i) * SQUARE_KEPT + g * g * SQUARE_GAINED
                store(mean, i, m)
                store(square, i, s)
                value = value - load(rate, i) * paces[number] * m / (square_root(s) + ADAM_EPSILON)
                store(parameters.flat, i, minimum(maximum(value, load(low, i)), load(high, i)))
    return loss
