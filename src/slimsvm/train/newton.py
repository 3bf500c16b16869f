"""Newton steps on the free multipliers: an active-set method.

SMO crawls when the kernel on the free set is ill-conditioned, which is the rule at large C. With
the members F of the active set and their group indicators E, the step d solves

    [ 0  E'           ] [level]   [ 0  ]
    [ E  K_FF + ridge ] [  d  ] = [ r_F ]

The inverse of this matrix depends on neither C nor nu, so it is kept along the whole path and
updated as members come and go. The ridge covers duplicate rows and float32 rounding in K. It only
damps the step: the residuals, and so the solution, do not contain it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import (
    LANES,
    inline,
    inner,
    largest,
    load,
    maximum,
    store,
    variable,
    where_greater,
)
from slimsvm.train.dual import BOUND_SLACK, Dual, group_of, is_free
from slimsvm.train.inverse import (
    DELAYED,
    SIZE,
    UNROLLED,
    WAITING,
    Inverse,
    add_waiting,
    append,
    clear,
    flush,
    multiply_flushed,
    remove,
)
from slimsvm.train.rows import KernelRows, fetch

RIDGE = 1e-6
"""Relative to the size of the kernel's values."""
LEAST_KERNEL_SIZE = 1e-20
SPOILT = -1
"""What `descend` returns if rounding has spoilt the inverse."""
SPARE = 2 * LANES
"""Places in the inverse that stay unused, so that whole vectors can run past its size."""


class ActiveSet(NamedTuple):
    """The multipliers that Newton steps move. A *place* is a row of the inverse."""

    inverse: Inverse  # the groups' constraints come first, then the members
    member: Ints  # [place] its column
    is_member: Ints  # [column]
    group_size: Ints  # [2]
    ridge: Floats  # [1]
    vectors: Floats  # [DELAYED, capacity] scratch
    products: Floats  # [DELAYED, capacity] scratch


@inner
def disband(active: ActiveSet, dual: Dual) -> None:
    """Empty the active set. The multipliers stay as they are."""
    for place in range(dual.groups, active.inverse.counts[SIZE]):
        active.is_member[active.member[place]] = 0
    clear(active.inverse)


@inner
def _found(rows: KernelRows, dual: Dual, active: ActiveSet) -> None:
    """Start with one member a group: the inverse of [[0, I], [I, H]] is [[-H, I], [I, 0]]."""
    groups = dual.groups
    matrix = active.inverse.matrix
    spans_per_group = 2 // groups
    scale = 0.0
    for group in range(groups):
        nearest = np.inf
        founder = 0
        for span in range(group, group + spans_per_group):
            for j in range(dual.spans[span, 0], dual.spans[span, 1]):
                distance = abs(dual.residual[j] - dual.level[span])
                if dual.lower[j] < dual.upper[j] and distance < nearest:
                    nearest = distance
                    founder = j
        active.member[groups + group] = founder
        active.is_member[founder] = 1
        active.group_size[group] = 1
        slot = fetch(rows, founder)
        for j in range(dual.spans[group, 0], dual.spans[group, 1]):
            if dual.lower[j] < dual.upper[j]:
                size = abs(rows.values[slot, j]) + abs(rows.diagonal[j])
                scale += size / (dual.spans[group, 1] - dual.spans[group, 0])
    active.ridge[0] = RIDGE * max(scale, LEAST_KERNEL_SIZE)
    for group in range(groups):
        slot = fetch(rows, active.member[groups + group])
        for other in range(groups):
            matrix[group, other] = -rows.values[slot, active.member[groups + other]]
        matrix[group, group] -= active.ridge[0]
        matrix[group, groups + group] = matrix[groups + group, group] = 1.0
    active.inverse.counts[SIZE] = 2 * groups


@inner
def _admit(rows: KernelRows, dual: Dual, active: ActiveSet, count: int) -> None:
    """Make members of the first `count` of dual.columns."""
    inverse, vectors, member = active.inverse, active.vectors, active.member
    for first in range(0, count, DELAYED):
        batch = min(DELAYED, count - first)
        if inverse.counts[WAITING] + batch > DELAYED:
            flush(inverse)
        size = inverse.counts[SIZE]
        for v in range(batch):
            j = dual.columns[first + v]
            member[size + v] = j
            active.is_member[j] = 1
            active.group_size[group_of(dual, j)] += 1
            for place in range(0, size + DELAYED + UNROLLED, LANES):
                store(vectors, v * vectors.shape[1] + place, 0.0)
            vectors[v, group_of(dual, j)] = 1.0
            slot = fetch(rows, j)
            for place in range(dual.groups, size + v):
                vectors[v, place] = rows.values[slot, member[place]]
        multiply_flushed(inverse, vectors, batch, active.products)
        for v in range(batch):
            corner = rows.diagonal[member[size + v]] + active.ridge[0]
            append(inverse, vectors, v, active.products, corner, active.ridge[0])


@inline
def _dismiss(dual: Dual, active: ActiveSet, place: int) -> None:
    j = active.member[place]
    active.is_member[j] = 0
    active.group_size[group_of(dual, j)] -= 1
    remove(active.inverse, place, active.products)
    active.member[place] = active.member[active.inverse.counts[SIZE]]


@inner
def enrol_free(rows: KernelRows, dual: Dual, active: ActiveSet) -> None:
    """Make the members the free multipliers, after something other than Newton has moved them."""
    if active.inverse.counts[SIZE] == 0:
        _found(rows, dual, active)
    for place in range(active.inverse.counts[SIZE] - 1, dual.groups - 1, -1):
        j = active.member[place]
        if not is_free(dual, j) and active.group_size[group_of(dual, j)] > 1:
            _dismiss(dual, active, place)
    count = 0
    for span in range(2):
        for j in range(dual.spans[span, 0], dual.spans[span, 1]):
            dual.columns[count] = j
            count += is_free(dual, j) and not active.is_member[j]  # keeps it, without a branch
    _admit(rows, dual, active, count)


@inner
def enrol_violators(
    rows: KernelRows, dual: Dual, active: ActiveSet, tolerance: float, most: int
) -> int:
    """Admit up to `most` multipliers that pull hardest away from their bounds. Returns how many."""
    columns, pulls = dual.columns, dual.factors
    most = min(most, len(active.member) - SPARE - active.inverse.counts[SIZE])
    count = 0
    least = tolerance / 2  # the pull that a newcomer must beat
    for span in range(2):
        level = 0.0
        members = 0
        for place in range(dual.groups, active.inverse.counts[SIZE]):
            if dual.groups == 1 or group_of(dual, active.member[place]) == span:
                level += dual.residual[active.member[place]]
                members += 1
        level /= members
        for block in range(dual.spans[span, 0], dual.spans[span, 1], LANES):
            excess = load(dual.residual, block) - level
            beta = load(dual.beta, block)
            rising = where_greater(load(dual.upper, block), beta, excess, 0.0)
            falling = where_greater(beta, load(dual.lower, block), 0.0 - excess, 0.0)
            if most <= 0 or largest(maximum(rising, falling)) <= least:
                continue
            store(active.vectors, 0, maximum(rising, falling))
            for lane in range(LANES):
                pull = active.vectors[0, lane]
                if pull > least and not active.is_member[block + lane]:
                    at = min(count, most - 1)  # insertion into a short sorted list
                    while at > 0 and pulls[at - 1] < pull:
                        columns[at], pulls[at] = columns[at - 1], pulls[at - 1]
                        at -= 1
                    columns[at], pulls[at] = block + lane, pull
                    count = min(count + 1, most)
                    if count == most:
                        least = pulls[most - 1]
    _admit(rows, dual, active, count)
    return count


@inner
def descend(dual: Dual, active: ActiveSet) -> int:
    """Move to the minimum over the members, dismissing each that meets a bound on the way.

    Returns how many were dismissed, or SPOILT.
    """
    inverse, member = active.inverse, active.member
    step = active.products
    beta = dual.beta
    groups = dual.groups
    size = inverse.counts[SIZE]
    for place in range(0, size + UNROLLED, LANES):
        store(active.vectors, place, 0.0)
    for place in range(groups, size):
        j = member[place]
        active.vectors[0, place] = dual.residual[j] - dual.level[group_of(dual, j)]
    multiply_flushed(inverse, active.vectors, variable(1), step)
    add_waiting(inverse, active.vectors, variable(0), step)

    boundary = dual.spans[1, 0] if groups == 2 else len(beta)
    for dismissed in range(size):
        # Rounding must not carry the sums off their constraints.
        first_sum, second_sum = 0.0, 0.0
        for place in range(groups, inverse.counts[SIZE]):
            second = member[place] >= boundary
            first_sum += 0.0 if second else step[0, place]
            second_sum += step[0, place] if second else 0.0
        if not np.isfinite(first_sum + second_sum):
            return SPOILT
        first_mean = first_sum / active.group_size[0]
        second_mean = second_sum / max(active.group_size[1], 1)

        # How much of the step can be taken, and which member meets its bound first.
        length = 1.0
        blocker = -1
        for place in range(groups, inverse.counts[SIZE]):
            j = member[place]
            d = step[0, place] - (second_mean if j >= boundary else first_mean)
            step[0, place] = d
            room = max((dual.upper[j] - beta[j]) * d, (dual.lower[j] - beta[j]) * d)
            if room < length * d * d:
                length = room / (d * d)
                blocker = place
        rising = blocker >= 0 and step[0, blocker] > 0
        if length > 0:
            for place in range(groups, inverse.counts[SIZE]):
                j = member[place]
                moved = beta[j] + length * step[0, place]
                # A multiplier that arrives together with the blocker lands on its bound too.
                slack = BOUND_SLACK * (dual.upper[j] - dual.lower[j])
                moved = dual.upper[j] if moved > dual.upper[j] - slack * abs(moved) else moved
                beta[j] = dual.lower[j] if moved < dual.lower[j] + slack * abs(moved) else moved
                step[0, place] *= 1 - length
        if blocker < 0:
            return dismissed
        j = member[blocker]
        beta[j] = dual.upper[j] if rising else dual.lower[j]
        _dismiss(dual, active, blocker)
    return SPOILT
