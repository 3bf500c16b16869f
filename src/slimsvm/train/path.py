"""Solving one pair of classes along a path of C or nu, each cell starting from the last.

`cell` solves each cell. This module chooses the starts, and records the votes and the weights.
"""

from __future__ import annotations

from typing import NamedTuple

from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.simd import LANES, compiled, inner, load, singles, store, where_greater
from slimsvm.train.cell import Stopping, margin_of, solve_cell
from slimsvm.train.dual import BOUND_SLACK, Dual, apply_changes, is_free
from slimsvm.train.inverse import SIZE
from slimsvm.train.newton import ActiveSet, disband
from slimsvm.train.rows import GAMMA, KernelRows, reset
from slimsvm.train.smo import Burst


class Path(NamedTuple):
    """What to solve at one gamma: the cells, one fold's columns, and when to stop."""

    values: Floats  # [cell] C rising, or nu falling
    class_spans: Ints  # [class, 2] first and past-the-last column
    class_rows: Ints  # [class] training rows
    bounds: Floats  # [column] a training row's weight, which is its multiplier's bound over C
    start: Floats  # [class - 1, column] a feasible beta for C-SVM to start from; or no rows
    test_spans: Ints  # [span, 2] they cover the test columns
    stopping: Stopping


class Outcome(NamedTuple):
    """What solving a path gives. The last three are scratch."""

    converged: Bools  # [cell]
    support: Bools  # [cell, column]
    votes: Floats  # [cell, class, place in the test spans]
    weights: Floats  # [class - 1, column] of the last cell, laid out as in LIBSVM
    bias: Floats  # [pair] of the last cell
    scores: Floats  # [column] K scored, on the test spans
    scored: Floats  # [column] the beta that `scores` reflects
    previous: Floats  # [column] beta in the cell before


@inner
def _extrapolate(dual: Dual, previous: Floats, ratio: float) -> None:
    """Continue the free multipliers' last move: between changes of the free set, it is linear."""
    beta, lower, upper = dual.beta, dual.lower, dual.upper
    excess = 0.0
    count = 0
    for span in range(2):
        for j in range(dual.spans[span, 0], dual.spans[span, 1]):
            now = beta[j]
            if ratio > 0 and is_free(dual, j):
                beta[j] = min(max(now + ratio * (now - previous[j]), lower[j]), upper[j])
                excess += beta[j] - now
                dual.columns[count] = j
                count += 1
            previous[j] = now
    # Clipping upsets the sum. Those still free make it good, in proportion to their room.
    room = 0.0
    for j in dual.columns[:count]:
        room += min(beta[j] - lower[j], upper[j] - beta[j])
    for j in dual.columns[:count]:
        if room > abs(excess):
            beta[j] -= excess / room * min(beta[j] - lower[j], upper[j] - beta[j])
        else:
            beta[j] = previous[j]


@inner
def _set_mass(dual: Dual, span: int, mass: float) -> None:
    """Make one class's multipliers sum to `mass`, from zero or from a larger sum."""
    beta = dual.beta
    first, last = dual.spans[span, 0], dual.spans[span, 1]
    sign = -1.0 if span else 1.0
    present = 0.0
    for j in range(first, last):
        present += abs(beta[j])
    missing = mass
    for j in range(first, last):
        if present == 0:
            beta[j] = sign * min(missing, dual.upper[j] - dual.lower[j])
        elif is_free(dual, j):
            beta[j] *= mass / present
        missing -= abs(beta[j])
    while missing < -BOUND_SLACK * mass:  # release the bounded ones that are nearest to the margin
        nearest = -1
        for j in range(first, last):
            bounded = beta[j] != 0 and not is_free(dual, j)
            if bounded and (nearest < 0 or sign * (dual.residual[j] - dual.residual[nearest]) < 0):
                nearest = j
        if nearest < 0:
            break
        released = min(-missing, abs(beta[nearest]))
        beta[nearest] -= sign * released
        missing += released


@inner
def _begin_pair(dual: Dual, path: Path, out: Outcome, first: int, second: int) -> None:
    """Set the spans and bounds for two classes, and start from zero or from `path.start`."""
    for span in range(2):
        label = second if span else first
        dual.spans[span, 0] = path.class_spans[label, 0]
        dual.spans[span, 1] = path.class_spans[label, 1]
        low, high = (-1.0, 0.0) if span else (0.0, 1.0)
        for j in range(dual.spans[span, 0], dual.spans[span, 1], LANES):
            store(dual.lower, j, load(path.bounds, j) * low)
            store(dual.upper, j, load(path.bounds, j) * high)
            for cleared in (dual.beta, dual.applied, dual.output, out.scored, out.previous):
                store(cleared, j, 0.0)
            if len(path.start):
                row = first if span else second - 1
                store(dual.beta, j, load(path.start, row * path.start.shape[1] + j))
    for j in range(0, len(out.scores), LANES):
        store(out.scores, j, 0.0)


@inner
def _record(
    rows: KernelRows, dual: Dual, path: Path, out: Outcome, cell: int, first: int, second: int
) -> bool:
    """Note the support vectors and the votes. Returns whether any multiplier is at its bound."""
    bounded = False
    for span in range(2):
        start, stop = dual.spans[span, 0], dual.spans[span, 1]
        support = out.support[cell, start:stop]
        beta = dual.beta[start:stop]
        bounds = path.bounds[start:stop]
        for j in range(stop - start):
            support[j] |= beta[j] != 0
            bounded |= (beta[j] != 0) & (abs(beta[j]) == bounds[j])
    apply_changes(rows, dual, out.scored, path.test_spans, out.scores)
    bias = (dual.level[0] + dual.level[1]) / 2
    votes = out.votes
    place = cell * votes.shape[1] * votes.shape[2]
    for span in range(len(path.test_spans)):
        for j in range(path.test_spans[span, 0], path.test_spans[span, 1], LANES):
            wins = singles(where_greater(load(out.scores, j) + bias, 0.0, 1.0, 0.0))
            for_first = place + first * votes.shape[2]
            for_second = place + second * votes.shape[2]
            store(votes, for_first, load(votes, for_first) + wins)
            store(votes, for_second, load(votes, for_second) + (1.0 - wins))
            place += LANES
    return bounded


@compiled
def solve_paths(
    rows: KernelRows,
    dual: Dual,
    burst: Burst,
    active: ActiveSet,
    path: Path,
    out: Outcome,
    gamma: float,
) -> None:
    """Solve every cell of the path for every pair of classes, at one gamma."""
    if gamma != rows.constants[GAMMA]:
        reset(rows, gamma)
    values, stopping = path.values, path.stopping
    classes = len(path.class_rows)
    pair = 0
    for first in range(classes):
        for second in range(first + 1, classes):
            _begin_pair(dual, path, out, first, second)
            bounded = True
            target = 0.0
            for cell in range(len(values)):
                if stopping.flag[0]:
                    return
                if dual.groups == 2:
                    mass = values[cell] * (path.class_rows[first] + path.class_rows[second]) / 2
                    for span in range(2):
                        _set_mass(dual, span, mass)
                elif not bounded:  # a larger C changes nothing but the scale of beta
                    ratio = values[cell - 1] / values[cell]
                    for scaled in (dual.beta, dual.applied, dual.output, out.scored, out.scores):
                        for j in range(0, len(scaled), LANES):
                            store(scaled, j, load(scaled, j) * ratio)
                elif active.inverse.counts[SIZE] == 0:  # no Newton step will make this move for us
                    ratio = 0.0
                    if cell >= 2:
                        ratio = (1 / values[cell] - target) / (target - 1 / values[cell - 2])
                    _extrapolate(dual, out.previous, ratio)
                target = 1 / values[cell] if dual.groups == 1 else 0.0
                cells_left = len(values) - cell
                solved = solve_cell(rows, dual, burst, active, stopping, target, cells_left)
                out.converged[cell] &= solved
                bounded = _record(rows, dual, path, out, cell, first, second)
            disband(active, dual)
            margin = margin_of(dual, target)
            for span in range(2):
                for j in range(dual.spans[span, 0], dual.spans[span, 1]):
                    out.weights[first if span else second - 1, j] = dual.beta[j] / margin
            out.bias[pair] = (dual.level[0] + dual.level[1]) / 2 / margin
            pair += 1


@compiled
def count_errors(
    votes: Floats, places: Ints, truth: Ints, weights: Floats, errors: Ints, weighted: Floats
) -> None:
    """Fill `errors` and `weighted`, each [cell], with the test rows that the vote gets wrong.

    `votes` is an `Outcome`'s. `places`, `truth` and `weights` are [test row]. A tie goes to the
    earlier class.
    """
    for cell in range(len(votes)):
        errors[cell] = 0
        weighted[cell] = 0.0
        for row, place in enumerate(places):
            winner = 0
            for label in range(1, votes.shape[1]):
                if votes[cell, label, place] > votes[cell, winner, place]:
                    winner = label
            if winner != truth[row]:
                errors[cell] += 1
                weighted[cell] += weights[row]
