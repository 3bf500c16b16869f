"""Minibatch Adam on a Gaussian network, with its parameters rounded in the forward pass.

    c = clip(gain u, +-limit)        z = clip(P c, +-point_limit), or c without a projection
    k_v = exp(-|z - V_v|^2)          s = W' k + bias

The loss is the cross-entropy of softmax(s) against soft targets; one score stands for two classes,
against a fixed 0. Gradients pass straight through the rounding to the unrounded parameters.
Activations are [unit, row of the batch], so that every loop runs on whole vectors.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import (
    LANES,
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
"""The floor on the logarithm of a kernel value, and of a class's odds against the likeliest."""

MEAN_KEPT, MEAN_GAINED = 0.9, 0.1
"""Adam's beta 1, and its complement."""
SQUARE_KEPT, SQUARE_GAINED = 0.99, 0.01
"""Adam's beta 2, and its complement."""
ADAM_EPSILON = 1e-6
TINY_GRADIENT = 1e-12
"""Added to every gradient, so that no moment decays into the slow subnormal numbers."""
OVERSHOOT = 0.45
"""In steps of the grid: how far past the end of its range an unrounded parameter may go."""


class Parameters(NamedTuple):
    """Views of one flat array. Rows are padded to whole tiles, and columns to whole vectors."""

    flat: Floats
    gain: Floats  # [feature]
    limit: Floats  # [feature]
    matrix: Floats  # [dimension, feature]; no rows without a projection
    vectors: Floats  # [vector, dimension]
    weights: Floats  # [vector, score]
    bias: Floats  # [score]


class AdamState(NamedTuple):
    """How Adam moves the flat parameters, and what it remembers.

    Every array has one entry for each parameter.
    """

    rate: Floats  # the learning rate
    decay: Floats  # the weight decay
    step: Floats  # of the number grid; 0 leaves the parameter unrounded
    low: Floats  # the ends of its range
    high: Floats
    mean: Floats  # Adam's running moments
    square: Floats


class Activations(NamedTuple):
    """Each is [unit, BATCH], apart from `turned`, which is scratch for a transpose."""

    codes: Floats
    points: Floats
    kernel: Floats
    scores: Floats
    kernel_slope: Floats
    point_slope: Floats
    code_slope: Floats
    turned: Floats


class Task(NamedTuple):
    """The distillation set, and the network's sizes without their padding."""

    rows: Floats  # [batch, feature, BATCH]
    targets: Floats  # [batch, score, BATCH]
    features: Ints  # which of them the network reads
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
    """Fill the codes, points, kernel values and scores of a batch. The scores lack their bias."""
    features = len(task.features)
    scores = task.targets.shape[1]
    for j in range(features):
        at = (batch * task.rows.shape[1] + task.features[j]) * BATCH
        for b in range(0, BATCH, LANES):
            scaled = load(task.rows, at + b) * p.gain[j]
            store(act.codes, j * BATCH + b, maximum(minimum(scaled, p.limit[j]), -p.limit[j]))
    width = variable(BATCH)
    plain, turn = variable(0), variable(1)
    if len(p.matrix):
        _product(act.points, p.matrix, plain, act.codes, task.dimensions, features, width)
        for at in range(0, task.dimensions * BATCH, LANES):
            capped = minimum(load(act.points, at), task.point_limit)
            store(act.points, at, maximum(capped, -task.point_limit))

    # -|z - V|^2 = 2 z.V - |z|^2 - |V|^2
    _product(act.kernel, p.vectors, plain, act.points, task.vectors, task.dimensions, width)
    for b in range(0, BATCH, LANES):
        norm = singles(0.0)
        for d in range(task.dimensions):
            norm = load(act.points, d * BATCH + b) * load(act.points, d * BATCH + b) + norm
        store(act.turned, b, norm)
    for v in range(task.vectors):
        squares = singles(0.0)
        for d in range(0, task.dimensions, LANES):
            part = load(p.vectors, v * p.vectors.shape[1] + d)
            squares = part * part + squares
        own = total(squares)
        for b in range(0, BATCH, LANES):
            exponent = load(act.kernel, v * BATCH + b) * 2.0 - load(act.turned, b) - own
            exponent = maximum(minimum(exponent, 0.0), LEAST_LOG)
            store(act.kernel, v * BATCH + b, exp_minus(exponent, 0.0))
    _product(act.scores, p.weights, turn, act.kernel, scores, task.vectors, width)


@inner
def _score_slopes(task: Task, batch: int, p: Parameters, act: Activations, measure: bool) -> float:
    """Turn the scores into the loss's slopes. Returns the summed loss, if asked to measure it."""
    scores = task.targets.shape[1]
    loss = 0.0
    for b in range(0, BATCH, LANES):
        top = singles(0.0 if scores == 1 else -np.inf)
        for s in range(scores):
            top = maximum(load(act.scores, s * BATCH + b) + p.bias[s], top)
        sums = exp_minus(0.0 - top, 0.0) if scores == 1 else singles(0.0)
        fit = top
        for s in range(scores):
            score = load(act.scores, s * BATCH + b) + p.bias[s]
            fit = fit - score * load(task.targets, (batch * scores + s) * BATCH + b)
            odds = exp_minus(maximum(score - top, LEAST_LOG), 0.0)
            store(act.scores, s * BATCH + b, odds)
            sums = sums + odds
        for s in range(scores):
            target = load(task.targets, (batch * scores + s) * BATCH + b)
            store(act.scores, s * BATCH + b, load(act.scores, s * BATCH + b) / sums - target)
        if measure:
            store(act.turned, 0, sums)
            loss += total(fit)
            for lane in range(LANES):
                loss += np.log(act.turned[0, lane])
    return loss


@inner
def _backward(task: Task, batch: int, p: Parameters, act: Activations, g: Parameters) -> None:
    """Fill the gradient `g`, once `_score_slopes` has turned the scores into slopes."""
    features = len(task.features)
    scores = task.targets.shape[1]
    dimensions = task.dimensions
    width = variable(BATCH)
    plain, turn = variable(0), variable(1)
    _over_batch(g.weights, act.kernel, task.vectors, act.scores, scores, act.turned)
    for s in range(scores):
        sums = singles(0.0)
        for b in range(0, BATCH, LANES):
            sums = sums + load(act.scores, s * BATCH + b)
        g.bias[s] = total(sums)

    # With t = 2 k dL/dk: dL/dV_v = sum over rows of t (z - V_v); dL/dz = sum over v of t (V_v - z).
    t = act.kernel_slope
    _product(t, p.weights, plain, act.scores, task.vectors, scores, width)
    for at in range(0, task.vectors * BATCH, LANES):
        store(t, at, load(t, at) * load(act.kernel, at) * 2.0)
    _over_batch(g.vectors, t, task.vectors, act.points, dimensions, act.turned)
    for v in range(task.vectors):
        sums = singles(0.0)
        for b in range(0, BATCH, LANES):
            sums = sums + load(t, v * BATCH + b)
        pull = total(sums)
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
    exact: Floats,
    rounded: Parameters,
    gradient: Parameters,
    adam: AdamState,
    act: Activations,
    saliency: Floats,
) -> float:
    """One Adam step for each batch of `order`, at its pace times the parameters' rates.

    With no paces, nothing moves: the summed loss is returned, and `saliency` gains, for each
    feature, the squares of the first-order changes in the loss if it were set to its centre.
    `exact` holds the unrounded flat parameters, and `rounded` gets those that the last batch saw.
    """
    rate, decay, step, low, high, mean, square = adam
    learning = len(paces) > 0
    loss = 0.0
    for number, batch in enumerate(order):
        if learning or number == 0:
            for i in range(len(exact)):
                on_grid = np.rint(exact[i] / step[i]) * step[i] if step[i] > 0 else exact[i]
                rounded.flat[i] = min(max(on_grid, low[i]), high[i])
        _forward(task, batch, rounded, act)
        loss += _score_slopes(task, batch, rounded, act, not learning)
        if learning or len(saliency):
            _backward(task, batch, rounded, act, gradient)
        for j in range(len(saliency)):
            for at in range(j * BATCH, (j + 1) * BATCH, LANES):
                change = load(act.code_slope, at) * load(act.codes, at)
                saliency[j] += total(change * change)
        if learning:
            for i in range(0, len(exact), LANES):
                value = load(exact, i)
                g = load(gradient.flat, i) + load(decay, i) * value + TINY_GRADIENT
                m = load(mean, i) * MEAN_KEPT + g * MEAN_GAINED
                s = load(square, i) * SQUARE_KEPT + g * g * SQUARE_GAINED
                store(mean, i, m)
                store(square, i, s)
                value = value - load(rate, i) * paces[number] * m / (square_root(s) + ADAM_EPSILON)
                slack = load(step, i) * OVERSHOOT
                value = minimum(maximum(value, load(low, i) - slack), load(high, i) + slack)
                store(exact, i, value)
    return loss
