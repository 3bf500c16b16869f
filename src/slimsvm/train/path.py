"""Solving one pair of classes along a path of C or nu, each cell starting from the last.

SMO moves multipliers between their bounds cheaply; Newton steps settle the free ones. The choice
between them follows a count of work, never a clock, so results do not depend on the machine's load.
Work is in units of about a nanosecond.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.simd import LANES, compiled, inner, load, singles, store, where_greater
from slimsvm.train.dual import Dual, apply_changes, is_free, survey
from slimsvm.train.newton import (
    SPARE,
    ActiveSet,
    descend,
    disband,
    enrol_free,
    enrol_violators,
)
from slimsvm.train.rows import KernelRows, reset
from slimsvm.train.smo import Burst, run_burst

BURST_WORK = 2e7
"""The longest stretch between two looks at the stop flag."""


class Path(NamedTuple):
    values: Floats  # C rising, or nu falling
    class_spans: Ints  # [class, 2]
    class_rows: Ints  # [class] training rows
    bounds: Floats  # [column] a training row's weight, which is its multiplier's bound over C
    start: Floats  # [class - 1, column] a feasible beta for C-SVM to start from; or no rows
    test_spans: Ints  # [span, 2] they cover the test columns
    tolerance: float
    iteration_limit: int
    stop: NDArray[np.uint8]


class Outcome(NamedTuple):
    converged: Bools  # [cell]
    support: Bools  # [cell, column]
    votes: Floats  # [cell, class, place in the test spans]
    weights: Floats  # [class - 1, column] of the last cell, laid out as in LIBSVM
    bias: Floats  # [pair] of the last cell
    scores: Floats  # [column] K scored, on the test spans
    scored: Floats  # [column]
    previous: Floats  # [column] beta in the cell before


@inner
def _margin(dual: Dual, target: float) -> float:
    """K beta on the margin, which is what scores are divided by."""
    return target if dual.groups == 1 else float(dual.level[1] - dual.level[0]) / 2


@inner
def _solve(
    rows: KernelRows,
    dual: Dual,
    burst: Burst,
    active: ActiveSet,
    path: Path,
    target: float,
    cells_left: int,
) -> bool:
    columns = dual.spans[0, 1] - dual.spans[0, 0] + dual.spans[1, 1] - dual.spans[1, 0]
    smo_step = 50 + 0.25 * columns
    work, idle_work, bound_steps, failures = 0.0, 0.0, 0, 0
    newton = active.inverse.counts[0] > 0
    enrolled, settled = newton and dual.groups == 1, False
    least_gap, stalled = np.inf, 0
    while True:
        apply_changes(rows, dual, dual.applied, dual.spans, dual.output)
        gap, free = survey(dual, target)
        # LIBSVM's rule for nu ignores the margin, and so accepts anything when that is small.
        # Scaling by it applies the rule of the equivalent C-SVM as well.
        margin = _margin(dual, target)
        tolerance = path.tolerance * (margin if dual.groups == 1 else min(max(margin, 1e-7), 1.0))
        if gap < tolerance:
            if not enrolled:
                disband(active, dual)
            return margin > max(gap, 0.0)
        if np.isnan(gap) or work > path.iteration_limit * smo_step or path.stop[0]:
            disband(active, dual)
            return False

        change = 200 + 15.0 * free + 0.15 * free * free
        newton_round = 500 + (1.0 + 0.1 * free) * columns + change
        fits = free + SPARE + LANES < len(active.member)
        if not (newton and fits):
            # Switch once SMO has spent, in steps that Newton would save, what Newton would cost.
            changes = min(bound_steps, 8 * free + 50)
            newton_work = change * (free / 3 / min(cells_left, 6) + changes)
            newton_work += newton_round * (2 + changes / (4 + free / 8))
            newton_work *= 4.0**failures
            patience = (newton_work - idle_work) / smo_step if fits else np.inf
            if patience >= 1:
                disband(active, dual)
                limit = int(BURST_WORK / smo_step) + 1
                steps, idle = run_burst(rows, dual, burst, gap, tolerance, limit, patience)
                work += (steps + 10) * smo_step
                idle_work += (idle + 1) * smo_step * 1.25
                bound_steps += steps - idle
                newton = enrolled = False
                continue
            newton = True

        if not enrolled:
            enrol_free(rows, dual, active)
            enrolled, settled, least_gap, stalled = True, False, np.inf, 0
        admitted = enrol_violators(rows, dual, active, tolerance, 8 + free // 4) if settled else 0
        dismissed = descend(dual, active)
        work += (admitted + max(dismissed, 0)) * change + newton_round
        stalled = 0 if gap < least_gap else stalled + 1
        least_gap, settled = min(gap, least_gap), True
        if dismissed < 0 or stalled > 20 + columns // 8:
            disband(active, dual)
            newton, enrolled, failures, idle_work = False, False, failures + 1, 0.0


@inner
def _extrapolate(dual: Dual, previous: Floats, ratio: float) -> None:
    """Continue the free multipliers' last move: between changes of the free set, it is linear."""
    beta, lower, upper = dual.beta, dual.lower, dual.upper
    excess, count = 0.0, 0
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
    beta, first, last = dual.beta, dual.spans[span, 0], dual.spans[span, 1]
    sign, present = 1.0 - 2 * span, 0.0
    for j in range(first, last):
        present += abs(beta[j])
    missing = mass
    for j in range(first, last):
        if present == 0:
            beta[j] = sign * min(missing, dual.upper[j] - dual.lower[j])
        elif is_free(dual, j):
            beta[j] *= mass / present
        missing -= abs(beta[j])
    while missing < -1e-12 * mass:  # release the bounded ones that are nearest to the margin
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
    for span in range(2):
        label = second if span else first
        dual.spans[span, 0] = path.class_spans[label, 0]
        dual.spans[span, 1] = path.class_spans[label, 1]
        for j in range(dual.spans[span, 0], dual.spans[span, 1], LANES):
            store(dual.lower, j, load(path.bounds, j) * -span)
            store(dual.upper, j, load(path.bounds, j) * (1 - span))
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
        support, beta = out.support[cell, start:stop], dual.beta[start:stop]
        bounds = path.bounds[start:stop]
        for j in range(stop - start):
            support[j] |= beta[j] != 0
            bounded |= (beta[j] != 0) & (abs(beta[j]) == bounds[j])
    apply_changes(rows, dual, out.scored, path.test_spans, out.scores)
    bias = (dual.level[0] + dual.level[1]) / 2
    votes, place = out.votes, cell * out.votes.shape[1] * out.votes.shape[2]
    for span in range(len(path.test_spans)):
        for j in range(path.test_spans[span, 0], path.test_spans[span, 1], LANES):
            wins = singles(where_greater(load(out.scores, j) + bias, 0.0, 1.0, 0.0))
            for_first, for_second = place + first * votes.shape[2], place + second * votes.shape[2]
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
    if gamma != rows.constants[0]:
        reset(rows, gamma)
    values, classes, pair = path.values, len(path.class_rows), 0
    for first in range(classes):
        for second in range(first + 1, classes):
            _begin_pair(dual, path, out, first, second)
            bounded, target = True, 0.0
            for cell in range(len(values)):
                if path.stop[0]:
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
                elif active.inverse.counts[0] == 0:
                    ratio = 0.0
                    if cell >= 2:
                        ratio = (1 / values[cell] - target) / (target - 1 / values[cell - 2])
                    _extrapolate(dual, out.previous, ratio)
                target = 1 / values[cell] if dual.groups == 1 else 0.0
                solved = _solve(rows, dual, burst, active, path, target, len(values) - cell)
                out.converged[cell] &= solved
                bounded = _record(rows, dual, path, out, cell, first, second)
            disband(active, dual)
            margin = _margin(dual, target)
            for span in range(2):
                for j in range(dual.spans[span, 0], dual.spans[span, 1]):
                    out.weights[first if span else second - 1, j] = dual.beta[j] / margin
            out.bias[pair] = (dual.level[0] + dual.level[1]) / 2 / margin
            pair += 1


@compiled
def count_errors(
    votes: Floats, places: Ints, truth: Ints, weights: Floats, errors: Ints, weighted: Floats
) -> None:
    """Per cell, the test rows that the vote gets wrong. A tie goes to the earlier class."""
    for cell in range(len(votes)):
        errors[cell], weighted[cell] = 0, 0.0
        for row, place in enumerate(places):
            winner = 0
            for label in range(1, votes.shape[1]):
                if votes[cell, label, place] > votes[cell, winner, place]:
                    winner = label
            errors[cell] += winner != truth[row]
            weighted[cell] += weights[row] * (winner != truth[row])
