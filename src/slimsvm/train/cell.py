"""Solving one pair of classes at one C or nu, by SMO and Newton steps in turn.

SMO moves multipliers between their bounds cheaply; Newton steps settle the free ones. The choice
between them follows a count of work, never a clock, so results do not depend on the machine's load.
Work is in units of about a nanosecond.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimsvm.runtime.simd import LANES, inner
from slimsvm.train.dual import Dual, apply_changes, survey
from slimsvm.train.inverse import SIZE
from slimsvm.train.newton import (
    SPARE,
    SPOILT,
    ActiveSet,
    descend,
    disband,
    enrol_free,
    enrol_violators,
)
from slimsvm.train.rows import KernelRows
from slimsvm.train.smo import Burst, run_burst

# The work of one SMO step.
STEP_WORK = 50
STEP_WORK_PER_COLUMN = 0.25
BURST_OVERHEAD_STEPS = 10
"""Starting and ending a burst cost as much as this many steps."""
BURST_WORK = 2e7
"""The longest stretch between two looks at the stop flag."""

# The work of one change of the active set's members, which updates the inverse.
CHANGE_WORK = 200
CHANGE_WORK_PER_FREE = 15.0
CHANGE_WORK_PER_ENTRY = 0.15

# The work of one Newton round, which refreshes the residuals, apart from its changes.
ROUND_WORK = 500
ROUND_WORK_PER_COLUMN = 1.0
ROUND_WORK_PER_KERNEL_VALUE = 0.1

# The forecast of what Newton steps would take to finish the cell.
BUILDING_SPEEDUP = 3
"""While the inverse is being built it is smaller, and a change costs a third on average."""
MOST_SHARING_CELLS = 6
"""The cost of building it is spread over the cells that are left, up to this many."""
MOST_CHANGES = 50
MOST_CHANGES_PER_FREE = 8
"""Newton would make as many changes as SMO has had steps to a bound, up to these."""
FEWEST_ROUNDS = 2
CHANGES_PER_ROUND = 4
FREE_PER_FURTHER_CHANGE = 8
FAILURE_PENALTY = 4.0
"""Each time that Newton steps fail in a cell, the forecast grows by this factor."""
IDLE_PENALTY = 1.25
"""The factor on SMO's work in steps that Newton would save, when it is set against the forecast."""

# The course of Newton rounds.
ADMITTED_PER_ROUND = 8
FREE_PER_FURTHER_ADMISSION = 4
STALLED_ROUNDS = 20
COLUMNS_PER_FURTHER_STALL = 8
"""After so many rounds without a new least gap, Newton steps have failed."""

LEAST_NU_MARGIN = 1e-7
"""The tolerance of nu-SVM shrinks with its margin, down to this factor."""


class Stopping(NamedTuple):
    """When to end a cell."""

    tolerance: float  # on the gap, as in LIBSVM
    iteration_limit: int  # on the work, in SMO steps
    flag: NDArray[np.uint8]  # [1] `Workers.stop`


@inner
def margin_of(dual: Dual, target: float) -> float:
    """K beta on the margin, which is what scores are divided by."""
    return target if dual.groups == 1 else float(dual.level[1] - dual.level[0]) / 2


@inner
def _change_work(free: int) -> float:
    return CHANGE_WORK + CHANGE_WORK_PER_FREE * free + CHANGE_WORK_PER_ENTRY * free * free


@inner
def _round_work(free: int, columns: int) -> float:
    per_column = ROUND_WORK_PER_COLUMN + ROUND_WORK_PER_KERNEL_VALUE * free
    return ROUND_WORK + per_column * columns + _change_work(free)


@inner
def _newton_forecast(free: int, columns: int, bound_steps: int, cells_left: int) -> float:
    """The work of building the inverse, and then of the rounds and changes that finish the cell."""
    building = free / BUILDING_SPEEDUP / min(cells_left, MOST_SHARING_CELLS)
    changes = min(bound_steps, MOST_CHANGES_PER_FREE * free + MOST_CHANGES)
    rounds = FEWEST_ROUNDS + changes / (CHANGES_PER_ROUND + free / FREE_PER_FURTHER_CHANGE)
    return _change_work(free) * (building + changes) + _round_work(free, columns) * rounds


@inner
def solve_cell(
    rows: KernelRows,
    dual: Dual,
    burst: Burst,
    active: ActiveSet,
    stopping: Stopping,
    target: float,
    cells_left: int,
) -> bool:
    """Move `dual.beta` from a feasible start to the optimum. Returns whether it converged.

    `target` is 1 / C, or 0 for nu-SVM. `cells_left` counts this cell and the rest of its path. An
    active set that is still right at the end is kept for the next cell.
    """
    columns = dual.spans[0, 1] - dual.spans[0, 0] + dual.spans[1, 1] - dual.spans[1, 0]
    step_work = STEP_WORK + STEP_WORK_PER_COLUMN * columns
    work = 0.0
    idle_work = 0.0  # SMO's, in steps that Newton would save
    bound_steps = 0  # SMO's steps that took a multiplier to a bound
    failures = 0  # of Newton steps
    newton = active.inverse.counts[SIZE] > 0  # whether it is Newton's turn
    enrolled = newton and dual.groups == 1  # whether the members are the free multipliers
    settled = False  # whether they are at their minimum
    least_gap = np.inf
    stalled = 0
    while True:
        apply_changes(rows, dual, dual.applied, dual.spans, dual.output)
        gap, free = survey(dual, target)
        # LIBSVM's rule for nu ignores the margin, and so accepts anything when that is small.
        # Scaling by it applies the rule of the equivalent C-SVM as well.
        margin = margin_of(dual, target)
        scale = margin if dual.groups == 1 else min(max(margin, LEAST_NU_MARGIN), 1.0)
        tolerance = stopping.tolerance * scale
        if gap < tolerance:
            if not enrolled:
                disband(active, dual)
            return margin > max(gap, 0.0)
        if np.isnan(gap) or work > stopping.iteration_limit * step_work or stopping.flag[0]:
            disband(active, dual)
            return False

        fits = free + SPARE + LANES < len(active.member)
        if not (newton and fits):
            # Switch once SMO has spent, in steps that Newton would save, what Newton would cost.
            forecast = _newton_forecast(free, columns, bound_steps, cells_left)
            forecast *= FAILURE_PENALTY**failures
            patience = (forecast - idle_work) / step_work if fits else np.inf
            if patience >= 1:
                disband(active, dual)
                limit = int(BURST_WORK / step_work) + 1
                steps, idle = run_burst(rows, dual, burst, gap, tolerance, limit, patience)
                work += (steps + BURST_OVERHEAD_STEPS) * step_work
                idle_work += (idle + 1) * step_work * IDLE_PENALTY
                bound_steps += steps - idle
                newton = enrolled = False
                continue
            newton = True

        if not enrolled:
            enrol_free(rows, dual, active)
            enrolled = True
            settled = False
            least_gap = np.inf
            stalled = 0
        most = ADMITTED_PER_ROUND + free // FREE_PER_FURTHER_ADMISSION
        admitted = enrol_violators(rows, dual, active, tolerance, most) if settled else 0
        dismissed = descend(dual, active)
        settled = True
        work += (admitted + max(dismissed, 0)) * _change_work(free) + _round_work(free, columns)
        stalled = 0 if gap < least_gap else stalled + 1
        least_gap = min(gap, least_gap)
        if dismissed == SPOILT or stalled > STALLED_ROUNDS + columns // COLUMNS_PER_FURTHER_STALL:
            disband(active, dual)
            newton = enrolled = False
            failures += 1
            idle_work = 0.0
