"""Monte Carlo trials with uniform noise in [-D, D] on the weights, kernel values and bias.

With noise D a, D b and D c on them, a sum moves by

    D (sum a k + sum w b + c) + D^2 sum a b

so one draw of a, b and c gives that trial at every level D, and for each kind of noise alone.
The draws are a hash of their own place, so they vectorise and do not depend on the workers.
Within a trial, rows that one model scores share its noisy weights and bias.

Each sum is a score, except where the strongest vector counts. There, each vector's exponent is a
sum of one term: k is its squared distance, w its factor, and c the noise on its height. After those
come the scores' biases, as sums of no terms.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slimsvm.model.decision import DecisionRule
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import compiled, inline

KINDS = ("all", "weights", "kernel values", "bias")
TRIALS = 512
"""At a time."""
ALL, WEIGHTS, KERNEL, BIAS, PRODUCTS = range(5)
"""What noise adds to a sum: the factor of D for each of KINDS, then the factor of D^2."""
HELD_SCORES = 2**18
"""Noisy scores held at once: they stay in the processor's cache."""
FLOAT32_SLACK = 2.0**-20
"""Covers the roundings in one noisy score."""
FIRST_MULTIPLIER, SECOND_MULTIPLIER = 0x7FEB352D, 0x846CA68B
"""Of the hash."""
BIAS_PLACE = -1
"""The bias draws its noise as if it were the weights of a vector with this number."""


class Scored(NamedTuple):
    """One model, on some of the rows that it is tested on."""

    kernel: Floats  # [row, vector] float32
    weights: Floats  # [vector, column] float32
    feeds: Ints  # [vector, column] the sum that each weight adds to
    sums: Floats  # [row, sum] float32
    truth: Ints  # [row] class indices
    key: int  # seeds the noise on the weights and bias; key + 1 seeds that on the kernel values
    first_row: int  # the number, among the model's rows, of the first one here


def sum_count(model: KernelModel) -> int:
    """How many sums take noise, for each row."""
    return len(model.bias) + (0 if model.rule.adds_up else len(model.vectors))


def scored(model: KernelModel, points: Floats, truth: Ints, key: int) -> Scored:
    """The model on `points` [row, dimension], which have been through its input map."""
    kernel = model.kernel_values(points)
    if model.rule.adds_up:
        weights = model.weights
        feeds = model.rule.feeds(len(weights))
        sums = model.score_points(points)
    else:
        weights, heights = np.hsplit(model.weights, 2)
        feeds = np.arange(len(weights)).reshape(-1, 1)
        exponents = kernel * weights.T + heights.T
        sums = np.hstack([exponents, np.tile(model.bias, (len(points), 1))])
    return Scored(
        kernel=kernel.astype(np.float32),
        weights=weights.astype(np.float32),
        feeds=feeds,
        sums=np.ascontiguousarray(sums, np.float32),
        truth=np.ascontiguousarray(truth),
        key=key,
        first_row=0,
    )


@inline
def _mix(x: int) -> int:
    """A 32-bit finaliser: xor-shifts and multiplications that spread every bit over all."""
    h = np.uint32(x)
    h = np.uint32(np.uint32(h ^ np.uint32(h >> 16)) * np.uint32(FIRST_MULTIPLIER))
    h = np.uint32(np.uint32(h ^ np.uint32(h >> 15)) * np.uint32(SECOND_MULTIPLIER))
    return np.uint32(h ^ np.uint32(h >> 16))  # type: ignore[return-value]


@inline
def _uniform(trial: int, place: int) -> float:
    """A draw from [-1, 1]. Both arguments are hashes already, so a shorter mix will do."""
    h = np.uint32(np.uint32(trial ^ place) * np.uint32(FIRST_MULTIPLIER))
    h = np.uint32(np.uint32(h ^ np.uint32(h >> 15)) * np.uint32(SECOND_MULTIPLIER))
    return np.float32(np.int32(h)) * np.float32(2.0**-31)  # type: ignore[return-value]


@inline
def _place(key: int, first: int, second: int) -> int:
    return _mix(_mix(_mix(key) + first) + second)


@compiled
def _draw(model: Scored, first_trial: int, ids: Ints, noise: Floats) -> None:
    """Fill noise[row, ALL to PRODUCTS, sum, trial]. ids [trial] is scratch."""
    trials = len(ids)
    count = model.sums.shape[1]
    for t in range(trials):
        ids[t] = _mix(first_trial + t)
    for row in range(len(model.truth)):
        sums = noise[row]
        for s in range(count):
            place = _place(model.key, BIAS_PLACE, s)
            for t in range(trials):
                sums[WEIGHTS, s, t], sums[KERNEL, s, t], sums[PRODUCTS, s, t] = 0, 0, 0
                sums[BIAS, s, t] = _uniform(ids[t], place)
        for v in range(len(model.weights)):
            k = model.kernel[row, v]
            of_kernel = _place(model.key + 1, model.first_row + row, v)
            for column in range(model.weights.shape[1]):
                s = model.feeds[v, column]
                w = model.weights[v, column]
                of_weight = _place(model.key, v, column)
                by_weights = sums[WEIGHTS, s]
                by_kernel = sums[KERNEL, s]
                by_both = sums[PRODUCTS, s]
                for t in range(trials):
                    a, b = _uniform(ids[t], of_weight), _uniform(ids[t], of_kernel)
                    by_weights[t] += a * k
                    by_kernel[t] += w * b
                    by_both[t] += a * b
        for s in range(count):
            for t in range(trials):
                sums[ALL, s, t] = sums[WEIGHTS, s, t] + sums[KERNEL, s, t] + sums[BIAS, s, t]


@compiled
def _move(sums: Floats, noise: Floats, levels: Floats, cells: Ints, moved: Floats) -> None:
    """Fill moved[sum, cell, trial]. Each of the cells is a row, a kind and a level."""
    for cell in range(len(cells)):
        row, kind, level = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        d = levels[level]
        second_order = d if kind == ALL else np.float32(0)
        for s in range(sums.shape[1]):
            exact = sums[row, s]
            out = moved[s, cell]
            linear, products = noise[row, kind, s], noise[row, PRODUCTS, s]
            for t in range(len(out)):
                out[t] = exact + d * (linear[t] + second_order * products[t])


@compiled
def _count(classes: Ints, truth: Ints, cells: Ints, errors: Ints) -> None:
    """Add the wrong ones of classes[cell, trial] to errors[kind, level, trial]."""
    for cell in range(len(cells)):
        row, kind, level = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        right = truth[row]
        found = classes[cell]
        counts = errors[kind, level]
        for t in range(len(counts)):
            counts[t] += found[t] != right


def in_groups(models: Sequence[Scored]) -> list[list[Scored]]:
    """The models' rows, cut and gathered into groups whose noise can be held at once."""
    most = max(1, HELD_SCORES // (TRIALS * models[0].sums.shape[1]))
    groups: list[list[Scored]] = []
    room = 0
    for model in models:
        for first in range(0, len(model.truth), most):
            rows = slice(first, first + most)
            part = model._replace(
                kernel=model.kernel[rows],
                sums=model.sums[rows],
                truth=model.truth[rows],
                first_row=first,
            )
            if len(part.truth) > room:
                groups.append([])
                room = most
            groups[-1].append(part)
            room -= len(part.truth)
    return groups


def _scores(rule: DecisionRule, sums: Floats) -> Floats:
    """[row, score] from `sums` [row, sum]."""
    if rule.adds_up:
        return sums
    exponents, bias = np.hsplit(sums, [-rule.score_count])
    return np.asarray(rule.contrasted(rule.strongest(exponents)) + bias)


def _score_range(rule: DecisionRule, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """[row, score] the least and the largest scores, for sums from `low` to `high` [row, sum]."""
    if not rule.adds_up and rule.is_by_sign:
        assert rule.vectors_per_class is not None
        subtracted = np.arange(low.shape[1]) < rule.vectors_per_class[0]
        low, high = np.where(subtracted, high, low), np.where(subtracted, low, high)
    return _scores(rule, low), _scores(rule, high)


def _settled_classes(rule: DecisionRule, sums: Floats, noise: Floats, levels: Floats) -> Ints:
    """[row, kind, level] the class that every trial gives, or -1 if they may differ."""
    largest = np.maximum(noise.max(axis=3), -noise.min(axis=3))[:, :, None]
    radius = largest[:, :PRODUCTS] * levels[:, None]  # [row, kind, level, sum]
    radius[:, ALL] += largest[:, PRODUCTS] * levels[:, None] ** 2
    middle = sums[:, None, None].astype(np.float64)
    radius += FLOAT32_SLACK * (radius + np.abs(middle))
    low, high = (end.reshape(-1, sums.shape[1]) for end in (middle - radius, middle + radius))
    return rule.certain(*_score_range(rule, low, high)).reshape(radius.shape[:3])


def count_errors(
    group: Sequence[Scored], rule: DecisionRule, trials: range, levels: Floats
) -> Ints:
    """[kind, level, trial] how many of the group's rows are wrong. `levels` holds D, in float32."""
    sums = np.concatenate([model.sums for model in group])
    truth = np.concatenate([model.truth for model in group])
    count = sums.shape[1]
    noise = np.empty((len(truth), PRODUCTS + 1, count, len(trials)), np.float32)
    ids = np.empty(len(trials), np.uint32)
    row = 0
    for model in group:
        _draw(model, trials.start, ids, noise[row:])
        row += len(model.truth)
    if not rule.adds_up:  # an exponent's bias is its height, which is a weight
        of_exponents = noise[:, :, : -rule.score_count]
        of_exponents[:, WEIGHTS] += of_exponents[:, BIAS]
        of_exponents[:, BIAS] = 0

    settled = _settled_classes(rule, sums, noise, levels)
    always_wrong = np.sum((settled >= 0) & (settled != truth[:, None, None]), axis=0)
    errors = np.repeat(always_wrong[..., None].astype(np.int32), len(trials), axis=2)
    open_cells = np.ascontiguousarray(np.argwhere(settled < 0))
    step = max(1, HELD_SCORES // (count * len(trials)))
    for first in range(0, len(open_cells), step):
        cells = open_cells[first : first + step]
        moved = np.empty((count, len(cells), len(trials)), np.float32)
        _move(sums, noise, levels, cells, moved)
        classes = rule.decide(_scores(rule, moved.reshape(count, -1).T))
        _count(classes.reshape(len(cells), -1), truth, cells, errors)
    return errors
