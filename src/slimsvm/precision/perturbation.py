"""Monte Carlo trials with uniform noise in [-D, D] on the weights, kernel values and bias.

With noise D a, D b and D c on them, a score moves by

    D (sum a k + sum w b + c) + D^2 sum a b

so one draw of a, b and c gives that trial at every level D, and for each kind of noise alone.
The draws are a hash of their own place, so they vectorise and do not depend on the workers.
Within a trial, rows that one model scores share its noisy weights and bias.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from slimsvm.arrays import Floats, Ints
from slimsvm.model.decision import RuleKind
from slimsvm.simd import compiled, inline, inner

KINDS = ("all", "weights", "kernel values", "bias")
TRIALS = 512
"""At a time."""
RULES = {RuleKind.SIGN: 0, RuleKind.LARGEST: 1, RuleKind.VOTES: 2}


class Scored(NamedTuple):
    """One model, on the rows that it is tested on."""

    kernel: Floats  # [row, vector] float32
    weights: Floats  # [vector, column] float32
    feeds: Ints
    scores: Floats  # [row, score] float32
    truth: Ints
    rule: int
    classes: int
    key: int


@inline
def _mix(x: int) -> int:
    """A 32-bit finaliser: xor-shifts and multiplications that spread every bit over all."""
    h = np.uint32(x)
    h = np.uint32(np.uint32(h ^ np.uint32(h >> 16)) * np.uint32(0x7FEB352D))
    h = np.uint32(np.uint32(h ^ np.uint32(h >> 15)) * np.uint32(0x846CA68B))
    return np.uint32(h ^ np.uint32(h >> 16))  # type: ignore[return-value]


@inline
def _uniform(trial: int, place: int) -> float:
    h = np.uint32(np.uint32(trial ^ place) * np.uint32(0x7FEB352D))
    h = np.uint32(np.uint32(h ^ np.uint32(h >> 15)) * np.uint32(0x846CA68B))
    return np.float32(np.int32(h)) * np.float32(2.0**-31)  # type: ignore[return-value]


@inline
def _place(key: int, first: int, second: int) -> int:
    return _mix(_mix(_mix(key) + first) + second)


@inner
def _count_errors(model: Scored, row: int, moved: Floats, tally: Floats, errors: Ints) -> None:
    """`moved` is [score, trial]. Ties are as in `DecisionRule`."""
    truth, trials = model.truth[row], len(errors)
    if model.rule == 0:
        for t in range(trials):
            errors[t] += (moved[0, t] >= 0) != (truth == 1)
        return
    if model.rule == 2:
        for c in range(model.classes):
            for t in range(trials):
                tally[c, t] = 0
        pair = 0
        for first in range(model.classes):
            for second in range(first + 1, model.classes):
                for t in range(trials):
                    tally[first, t] += np.float32(moved[pair, t] > 0)
                for t in range(trials):
                    tally[second, t] += np.float32(moved[pair, t] <= 0)
                pair += 1
    standing, beaten = tally if model.rule == 2 else moved, tally[model.classes]
    for t in range(trials):
        beaten[t] = 0
    for c in range(model.classes):
        for t in range(trials):
            rival, own = standing[c, t], standing[truth, t]
            beaten[t] += np.float32((rival > own) | ((rival == own) & (c < truth)))
    for t in range(trials):
        errors[t] += beaten[t] > 0


@compiled
def add_errors(
    model: Scored,
    first_trial: int,
    levels: Floats,
    ids: Ints,
    sums: Floats,
    tally: Floats,
    errors: Ints,
) -> None:
    """Add the model's errors to errors[kind, level, trial]. The rest is scratch: ids [trial],
    sums [5, score, trial] and tally [classes + 1, trial]."""
    trials, scores = len(ids), model.scores.shape[1]
    for t in range(trials):
        ids[t] = _mix(first_trial + t)
    for row in range(len(model.truth)):
        for s in range(scores):
            place = _place(model.key, -1, s)
            for t in range(trials):
                sums[0, s, t], sums[1, s, t], sums[3, s, t] = 0, 0, 0
                sums[2, s, t] = _uniform(ids[t], place)
        for v in range(len(model.weights)):
            k, of_kernel = model.kernel[row, v], _place(model.key + 1, row, v)
            for column in range(model.weights.shape[1]):
                s, w, of_weight = (
                    model.feeds[v, column],
                    model.weights[v, column],
                    _place(model.key, v, column),
                )
                by_weights, by_kernel, by_both = sums[0, s], sums[1, s], sums[3, s]
                for t in range(trials):
                    a, b = _uniform(ids[t], of_weight), _uniform(ids[t], of_kernel)
                    by_weights[t] += a * k
                    by_kernel[t] += w * b
                    by_both[t] += a * b
        for level in range(len(levels)):
            d = levels[level]
            for kind in range(4):
                for s in range(scores):
                    score, moved, alone = (
                        model.scores[row, s],
                        sums[4, s],
                        sums[max(kind - 1, 0), s],
                    )
                    if kind:
                        for t in range(trials):
                            moved[t] = score + d * alone[t]
                    else:
                        for t in range(trials):
                            linear = sums[0, s, t] + sums[1, s, t] + sums[2, s, t]
                            moved[t] = score + d * (linear + d * sums[3, s, t])
                _count_errors(model, row, sums[4], tally, errors[kind, level])
