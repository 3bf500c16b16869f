"""The dual problem for one pair of classes, in the form that both solvers work on.

With y = +1 on span 0 and -1 on span 1, and beta = y alpha / C:

    minimise  beta' K beta / 2 - target y' beta,    lower <= beta <= upper

C-SVM has target = 1 / C and sum(beta) = 0. The box does not depend on C, so each solution is a
feasible start for the next. nu-SVM has target = 0 and fixes the sum over each span. The spans
that share a constraint form a *group*: one group for C-SVM, two for nu-SVM.

The residual is r = target y - K beta. At the optimum each group has a level that r equals where
beta is free, does not exceed where beta can rise, and does not fall below where beta can fall.
LIBSVM's stopping rule bounds the gap, max(r where beta can rise) - min(r where it can fall).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import (
    LANES,
    doubles,
    inline,
    inner,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    total,
    where_greater,
)
from slimsvm.train.rows import KernelRows, add_rows

BOUND_SLACK = 1e-12
"""Relative: a multiplier or a sum that is this near to its bound counts as on it."""


class Dual(NamedTuple):
    """The state of one pair's problem, in the columns of `rows.KernelRows`."""

    spans: Ints  # [2, 2] first and past-the-last column of each class
    groups: int
    lower: Floats  # [column], as are the next five; both bounds are 0 off the training rows
    upper: Floats
    beta: Floats
    applied: Floats  # the beta that `output` reflects
    output: Floats  # K applied
    residual: Floats
    level: Floats  # [span]
    columns: Ints  # scratch list
    factors: Floats  # scratch list


@inline
def group_of(dual: Dual, column: int) -> int:
    """Which sum constraint a column is under: its span's for nu-SVM, else the only one."""
    return 1 if dual.groups == 2 and column >= dual.spans[1, 0] else 0


@inline
def is_free(dual: Dual, column: int) -> bool:
    """Whether a multiplier lies strictly between its bounds."""
    return bool(dual.lower[column] < dual.beta[column] < dual.upper[column])


@inner
def apply_changes(rows: KernelRows, dual: Dual, applied: Floats, spans: Ints, out: Floats) -> None:
    """On the given spans, turn out = K applied into K beta."""
    beta, columns, factors = dual.beta, dual.columns, dual.factors
    count = 0
    for span in range(2):
        for block in range(dual.spans[span, 0], dual.spans[span, 1], LANES):
            change = load(beta, block) - load(applied, block)
            if largest(maximum(change, 0.0 - change)) > 0:
                for j in range(block, block + LANES):
                    columns[count] = j
                    factors[count] = beta[j] - applied[j]
                    count += beta[j] != applied[j]  # keeps the entry, without a branch
                store(applied, block, load(beta, block))
    add_rows(rows, columns, factors, count, spans, out)


@inner
def survey(dual: Dual, target: float) -> tuple[float, int]:
    """Refresh the residuals and levels. Returns the gap and the number of free multipliers.

    The gap is NaN if any residual is not finite.
    """
    gap = -np.inf
    free = 0
    top, bottom = doubles(-np.inf), doubles(np.inf)
    sums, counts = doubles(0.0), doubles(0.0)  # of the free multipliers' residuals
    check = doubles(0.0)
    for span in range(2):
        signed_target = target if span == 0 else -target
        for j in range(dual.spans[span, 0], dual.spans[span, 1], LANES):
            r = signed_target - load(dual.output, j)
            store(dual.residual, j, r)
            rise = load(dual.upper, j) - load(dual.beta, j)
            fall = load(dual.beta, j) - load(dual.lower, j)
            top = maximum(top, where_greater(rise, 0.0, r, -np.inf))
            bottom = minimum(bottom, where_greater(fall, 0.0, r, np.inf))
            inside = where_greater(minimum(rise, fall), 0.0, 1.0, 0.0)
            sums = sums + inside * r
            counts = counts + inside
            check = check + r
        if span == 1 or dual.groups == 2:  # a group ends here
            high, low = largest(top), smallest(bottom)
            count = total(counts)
            if count:
                dual.level[span] = total(sums) / count
            elif np.isfinite(high - low):
                dual.level[span] = (high + low) / 2
            else:  # the whole class is at its bound
                dual.level[span] = high if np.isfinite(high) else low
            gap = max(gap, high - low)
            free += int(count)
            top, bottom = doubles(-np.inf), doubles(np.inf)
            sums, counts = doubles(0.0), doubles(0.0)
    if dual.groups == 1:
        dual.level[0] = dual.level[1]
    return (gap if np.isfinite(total(check)) else np.nan), free
