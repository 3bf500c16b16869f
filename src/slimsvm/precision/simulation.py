"""Scoring a `KernelModel` with every operation rounded.

The input map runs in double precision. The row, vectors, weights, bias and kernel constants are
rounded to the format. Then, for each vector in stored order, and from j = 0:

    q = q + (v[j] - x[j]) * (v[j] - x[j])      k = exp(-gamma * q)
    q = q + v[j] * x[j]                        k = q, or a power or tanh of gamma * q + coef0
    sum = sum + weight * k                     and last, sum + bias

With an accumulator format, the additions to q and to sum round to that instead.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.errors import InputError
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision.arithmetic import (
    GENERAL,
    NORMAL,
    QUICK,
    add,
    fastest_route,
    multiply,
    round_array,
    size_range,
)
from slimsvm.precision.formats import Format, NumberGrid
from slimsvm.precision.functions import activation
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.simd import aligned, exact_compiled, exact_inline, variable

BLOCK = 512
"""Rows at a time. Loops run across them, so that they vectorise."""


class Terms(NamedTuple):
    """In order, sum `targets[t]` gains `factors[t]` times row `sources[t]`."""

    targets: Ints
    sources: Ints
    factors: Floats
    distance: bool
    """Their squared difference in place of their product."""


def _terms(
    targets: ArrayLike, sources: ArrayLike, factors: Floats, distance: bool = False
) -> Terms:
    flat = (np.array(array).ravel() for array in np.broadcast_arrays(targets, sources, factors))
    return Terms(next(flat), next(flat), next(flat), distance)


@exact_inline
def _add_term(
    q: Floats,
    x: Floats,
    v: float,
    distance: bool,
    term: Floats,
    grid: NumberGrid,
    sums: NumberGrid,
    route: int,
) -> None:
    """Long operations get a loop each, so that the processor can overlap their iterations."""
    if distance and route == QUICK:
        for row in range(len(q)):
            difference = add(v, -x[row], grid, route)
            q[row] = add(q[row], multiply(difference, difference, grid, route), sums, route)
        return
    if distance:
        for row in range(len(q)):
            term[row] = add(v, -x[row], grid, route)
        for row in range(len(q)):
            term[row] = multiply(term[row], term[row], grid, route)
    else:
        for row in range(len(q)):
            term[row] = multiply(v, x[row], grid, route)
    for row in range(len(q)):
        q[row] = add(q[row], term[row], sums, route)


@exact_compiled
def _add_terms(
    out: Floats,
    rows: Floats,
    terms: Terms,
    term: Floats,
    grid: NumberGrid,
    sums: NumberGrid,
    route: int,
) -> None:
    for t in range(len(terms.factors)):
        q, x, v = out[terms.targets[t]], rows[terms.sources[t]], terms.factors[t]
        # A constant route gives each its own loops, without branches.
        if route == QUICK:
            _add_term(q, x, v, terms.distance, term, grid, sums, variable(QUICK))
        elif route == NORMAL:
            _add_term(q, x, v, terms.distance, term, grid, sums, variable(NORMAL))
        else:
            _add_term(q, x, v, terms.distance, term, grid, sums, variable(GENERAL))


def _route(start: Floats, rows: Floats, terms: Terms, grids: tuple[NumberGrid, NumberGrid]) -> int:
    """An input is a multiple of its least size over 2^precision, so every term and sum is 0 or at
    least the product of two such. A rounded sum grows by at most three times each term."""
    (a, most_a), (b, most_b), (c, most_c) = map(size_range, (rows, terms.factors, start))
    last_place = 2.0 ** -(max(grid.precision for grid in grids) + 1)
    finest = min(min(a, b) ** 2 if terms.distance else a * b, c) * last_place**2
    most = most_c + 16 * len(rows) * (most_a + most_b) * (most_a + most_b)
    return fastest_route(finest, most, *grids)


def rounded_parameters(model: KernelModel, fmt: Format) -> KernelModel:
    """The model with its vectors, weights, bias and kernel constants rounded, and nothing else."""
    grid = fmt.grid
    gamma, coef0 = round_array(np.array([model.kernel.gamma, model.kernel.coef0]), grid).tolist()
    return replace(
        model,
        kernel=replace(model.kernel, gamma=gamma, coef0=coef0),
        vectors=round_array(model.vectors, grid),
        weights=round_array(model.weights, grid),
        bias=round_array(model.bias, grid),
    )


def simulate_points(
    model: KernelModel,
    points: Floats,
    grid: NumberGrid,
    sums: NumberGrid,
    workers: Workers | None = None,
) -> Floats:
    """[row, score] for rows that have been through the input map."""
    kernel, gaussian = model.kernel, model.kernel.kind is KernelKind.GAUSSIAN
    vectors, weights, bias = (
        round_array(a, grid) for a in (model.vectors, model.weights, model.bias)
    )
    gamma, coef0 = round_array(np.array([kernel.gamma, kernel.coef0]), grid)
    each = np.arange(len(vectors))[:, None]
    products = _terms(each, np.arange(vectors.shape[1]), vectors, gaussian)
    scaling = _terms(each, each, -gamma if gaussian else gamma)
    weighing = _terms(model.rule.feeds(len(vectors)), each, weights)
    biasing = _terms(np.arange(len(bias)), 0, bias)

    def summed(start: Floats, count: int, rows: Floats, terms: Terms, total: NumberGrid) -> Floats:
        out, term = aligned((count, rows.shape[1]), np.float64), aligned(rows.shape[1:], np.float64)
        if start.any():
            out += start
        _add_terms(out, rows, terms, term, grid, total, _route(start, rows, terms, (grid, sums)))
        return out

    def score(at: int) -> Floats:
        rows, zero = round_array(points[at : at + BLOCK].T, grid), np.zeros(1)
        values = summed(zero, len(vectors), rows, products, sums)
        if kernel.kind is not KernelKind.LINEAR:
            values = summed(zero if gaussian else zero + coef0, len(vectors), values, scaling, grid)
            values = activation(values, kernel, grid)
        scores = summed(zero, len(bias), values, weighing, sums)
        return summed(scores, len(bias), np.ones((1, rows.shape[1])), biasing, sums).T

    starts = range(0, len(points) or 1, BLOCK)
    return np.concatenate(
        workers.map(score, starts)
        if workers and workers.count > 1 and starts[1:]
        else [*map(score, starts)]
    )


def simulate(
    model: KernelModel,
    X: ArrayLike,
    fmt: Format,
    accumulator: Format | None = None,
    *,
    jobs: int | None = None,
) -> Floats:
    """The model's scores on raw rows, with every operation correctly rounded to `fmt`.

    The two running sums round to `accumulator` if it is given. The shape is that of `scores`.
    """
    if not isinstance(model, KernelModel):
        raise InputError("simulate takes a KernelModel; an IntegerModel has one as its .source")
    points = model.input_map(model.rows(X))
    return model.shaped(
        simulate_points(model, points, fmt.grid, (accumulator or fmt).grid, Workers(jobs))
    )
