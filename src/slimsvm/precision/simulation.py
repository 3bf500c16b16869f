"""Scoring a `KernelModel` with every operation rounded.

The input map runs in double precision. The row, vectors, weights, bias and kernel constants are
rounded to the format. Then, for each vector in stored order, and from j = 0:

    q = q + (v[j] - x[j]) * (v[j] - x[j])      k = exp(-gamma * q)
    q = q + v[j] * x[j]                        k = q, or a power or tanh of gamma * q + coef0
    sum = sum + weight * k                     and last, sum + bias

Where the strongest vector counts, q is the squared distance, and each vector has a sum of its own:

    sum = height + factor * q

A class takes its largest sum, which is exact. Two classes then have the second's less the first's,
and last comes the bias.

With an accumulator format, the additions to q, to sum and to a score round to that instead.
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
from slimsvm.precision.formats import DOUBLE_PRECISION, FloatFormat, Format, NumberGrid
from slimsvm.precision.functions import activation
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.simd import aligned, exact_compiled, exact_inline, variable

BLOCK = 512
"""Rows at a time. Loops run across them, so that they vectorise."""
SUM_GROWTH = 16
"""A generous bound on what one term adds to a rounded sum, over the square of its inputs' sum."""
_DOUBLES = FloatFormat(DOUBLE_PRECISION).grid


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
    """One term for each element of the three arrays, once they are broadcast together."""
    arrays = np.broadcast_arrays(targets, sources, factors)
    flat_targets, flat_sources, flat_factors = (np.array(array).ravel() for array in arrays)
    return Terms(flat_targets, flat_sources, flat_factors, distance)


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
    """q += v x, or (v - x)^2, with the addition rounded to `sums` and the rest to `grid`.

    `term` is scratch. Long operations get a loop each, so that the processor can overlap their
    iterations.
    """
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
        q = out[terms.targets[t]]
        x = rows[terms.sources[t]]
        v = terms.factors[t]
        # A constant route gives each its own loops, without branches.
        if route == QUICK:
            _add_term(q, x, v, terms.distance, term, grid, sums, variable(QUICK))
        elif route == NORMAL:
            _add_term(q, x, v, terms.distance, term, grid, sums, variable(NORMAL))
        else:
            _add_term(q, x, v, terms.distance, term, grid, sums, variable(GENERAL))


def _route(start: Floats, rows: Floats, terms: Terms, grids: tuple[NumberGrid, NumberGrid]) -> int:
    """The quickest route that is right for adding these terms to `start`.

    An input is a multiple of its least size over 2^precision, so every term and sum is 0 or at
    least the product of two such. A rounded sum grows by at most three times each term.
    """
    least_row, most_row = size_range(rows)
    least_factor, most_factor = size_range(terms.factors)
    least_start, most_start = size_range(start)
    least_term = min(least_row, least_factor) ** 2 if terms.distance else least_row * least_factor
    last_place = 2.0 ** -(max(grid.precision for grid in grids) + 1)
    finest = min(least_term, least_start) * last_place**2
    both = most_row + most_factor
    most = most_start + SUM_GROWTH * len(rows) * both * both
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
    """[row, score] for `points` [row, dimension], which have been through the input map.

    The two running sums round to `sums`, and all else to `grid`. Without `workers`, the work is on
    the caller's thread.
    """
    kernel = model.kernel
    rule = model.rule
    gaussian = kernel.kind is KernelKind.GAUSSIAN
    vectors, weights, bias = (
        round_array(a, grid) for a in (model.vectors, model.weights, model.bias)
    )
    gamma, coef0 = round_array(np.array([kernel.gamma, kernel.coef0]), grid)
    each = np.arange(len(vectors))[:, None]
    by_distance = gaussian or kernel.kind is KernelKind.DISTANCE
    products = _terms(each, np.arange(vectors.shape[1]), vectors, distance=by_distance)
    scaling = _terms(each, each, -gamma if gaussian else gamma)
    if rule.adds_up:
        weighing = _terms(rule.feeds(len(vectors)), each, weights)
    else:
        weighing = _terms(each, each, weights[:, :1])
    biasing = _terms(np.arange(len(bias)), 0, bias)
    zero = np.zeros(1)

    def summed(
        terms: Terms,
        rows: Floats,
        *,
        count: int,
        start: Floats = zero,
        term: NumberGrid = grid,
        total: NumberGrid = sums,
    ) -> Floats:
        """[count, row] sums from `start` on. Terms round to `term`, and additions to `total`."""
        out = aligned((count, rows.shape[1]), np.float64)
        if start.any():
            out += start
        scratch = aligned(rows.shape[1:], np.float64)
        route = _route(start, rows, terms, (term, sums))
        _add_terms(out, rows, terms, scratch, term, total, route)
        return out

    def strongest(distances: Floats) -> Floats:
        """[score, row] before the bias, from squared `distances` [vector, row]."""
        exponents = summed(weighing, distances, count=len(vectors), start=weights[:, 1:])
        by_class = np.ascontiguousarray(rule.strongest(exponents.T).T)
        if not rule.is_by_sign:
            return by_class
        less_first = _terms(0, 0, -np.ones(1))
        return summed(less_first, by_class[:1], count=1, start=by_class[1:], term=_DOUBLES)

    def score(at: int) -> Floats:
        rows = round_array(points[at : at + BLOCK].T, grid)
        values = summed(products, rows, count=len(vectors))
        if kernel.kind not in (KernelKind.LINEAR, KernelKind.DISTANCE):
            offset = zero if gaussian else zero + coef0
            values = summed(scaling, values, count=len(vectors), start=offset, total=grid)
            values = activation(values, kernel, grid)
        scores = summed(weighing, values, count=len(bias)) if rule.adds_up else strongest(values)
        return summed(biasing, np.ones((1, rows.shape[1])), count=len(bias), start=scores).T

    starts = range(0, len(points) or 1, BLOCK)
    if workers and workers.count > 1 and len(starts) > 1:
        return np.concatenate(workers.map(score, starts))
    return np.concatenate([score(at) for at in starts])


def simulate(
    model: KernelModel,
    X: ArrayLike,
    fmt: Format,
    accumulator: Format | None = None,
    *,
    jobs: int | None = None,
) -> Floats:
    """The model's scores on raw rows, with every operation correctly rounded to `fmt`.

    The input map runs in double precision. The mapped rows and the model's parameters are rounded
    to the format, and the terms are summed in stored order. `error_bound` bounds the error.

    Parameters
    ----------
    model : A `KernelModel`. An `IntegerModel` has one as its `.source`.
    X : [row, feature] raw rows, as for `model.predict`.
    fmt : A `FloatFormat` or a `FixedFormat`.
    accumulator : The format of the two running sums, over features and over vectors, if it is not
        `fmt`.
    jobs : How many threads work; by default one for each core.

    Returns
    -------
    Doubles in the shape of `model.scores(X)`: [row] for two classes, else [row, score].

    Examples
    --------
    >>> half, single = FloatFormat.named("float16"), FloatFormat.named("float32")
    >>> error = simulate(model, X, half, accumulator=single) - model.scores(X)
    """
    if not isinstance(model, KernelModel):
        raise InputError("simulate takes a KernelModel; an IntegerModel has one as its .source")
    model.refuse_one_class_design("a simulation of rounding")
    points = model.input_map(model.rows(X))
    sums = (accumulator or fmt).grid
    return model.shaped(simulate_points(model, points, fmt.grid, sums, Workers(jobs)))
