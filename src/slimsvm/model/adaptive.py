"""Classes from float32 matrix products, for the rows where that is proven to be enough.

A kernel's argument is a float32 sum of n terms whose factors were rounded first, so it is off by at
most (n + 3) 2^-24 times the sum of the terms' sizes, which Cauchy-Schwarz bounds. That becomes an
error in each kernel value. Scores are summed in double precision, and beside them the errors times
the weights' sizes. docs/error-bounds.md has the details.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from slimsvm.model.far import central_point
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.simd import (
    LANES,
    LEAST_EXPONENT,
    Vector,
    aligned,
    compiled,
    doubles,
    exp_minus,
    inline,
    load,
    maximum,
    minimum,
    singles,
    splat,
    store,
    where_greater,
)

if TYPE_CHECKING:
    from slimsvm.model.kernel_model import KernelModel

U = 2.0**-24
EXTRA_ROUNDINGS = 6
"""Of an argument, beside one for each dimension."""
BIAS_ERROR = 2.0**-50
"""Relative, for adding the bias in double precision."""
NEGLIGIBLE = 1e-18
"""A smaller coordinate becomes 0, since products of subnormals are slow."""
NORM_FLOOR = 1e-9
"""Added to a row's norm, to cover the coordinates that became 0."""
FUNCTION_ERROR = 16 * U
"""Allowed to `exp_minus`, relative, with room for the division that makes tanh of it."""
FLOOR = 1e-17
"""Covers underflow, and the floor that `exp_minus` puts on its argument."""
WIDENING = 1.1
"""Covers second-order terms, the bound's own rounding, and that of sums in double precision."""
ROWS = 2 * LANES
TILE_VECTORS = 4
"""The inner loop takes so many vectors against ROWS rows, in eight registers."""
GAUSSIAN = -1
SIGMOID = -2
"""Values of `degree`. The linear kernel has degree 1."""


class Tables(NamedTuple):
    """The argument is vector . x + offset + square_factor |x|^2, for x less the origin."""

    origin: Floats
    vectors: Floats  # float32, padded to a multiple of TILE_VECTORS
    offsets: Floats
    norms: Floats
    square_factor: float
    growth: float  # the argument's error over the size of its terms
    degree: int
    weights: Floats
    feeds: Ints
    sizes: Floats  # [vector] its largest weight


@inline
def _activate(argument: Vector, error: Vector, size: Vector, degree: int) -> tuple[Vector, Vector]:
    """The kernel's value, and a bound on its error."""
    if degree == GAUSSIAN:  # exp(e) - 1 <= e + e^2 for e <= 1
        value = exp_minus(minimum(argument, 0.0), 0.0)
        relative = where_greater(error, 1.0, np.inf, error * error + error + FUNCTION_ERROR)
        # Where the kernel has surely faded, as for a far vector, the argument's error is harmless.
        relative = where_greater(LEAST_EXPONENT, argument + error, 0.0, relative)
        return value, value * relative + FLOOR
    if degree == SIGMOID:
        less_one = exp_minus(minimum(argument, 0.0 - argument) * 2.0, 1.0)
        value = less_one / (less_one + 2.0)
        return where_greater(argument, 0.0, 0.0 - value, value), error + 2 * FUNCTION_ERROR
    if degree == 0:  # exact, but the rounding of the sums is covered as a share of this error
        return singles(1.0), singles(FUNCTION_ERROR)
    value = singles(1.0)
    slope = singles(1.0)
    for step in range(degree):
        value = value * argument
        if step:
            slope = slope * (size + error)
    return value, (slope + FLOOR) * error * (2 * degree) + FLOOR


@compiled
def _score(points: Floats, t: Tables, x: Floats, tile: Floats, sums: Floats, out: Floats) -> None:
    """out[row] is the scores without the bias, then their radius. The rest is scratch:
    x [dimension + 2, ROWS], tile [TILE_VECTORS, ROWS], sums [score + 1, ROWS]."""
    dimensions = points.shape[1]
    radii = (len(sums) - 1) * ROWS  # where the last row of sums starts
    for first in range(0, len(points), ROWS):
        count = min(ROWS, len(points) - first)
        for row in range(count):
            square = 0.0
            for j in range(dimensions):
                value = points[first + row, j] - t.origin[j]
                x[j, row] = value if abs(value) > NEGLIGIBLE else 0.0
                square += value * value
            x[dimensions, row] = t.square_factor * square
            x[dimensions + 1, row] = np.sqrt(square) + NORM_FLOOR
        for at in range(0, sums.size, LANES):
            store(sums, at, 0.0)
        for base in range(0, len(t.weights), TILE_VECTORS):
            a = b = c = d = e = f = g = h = singles(0.0)
            for j in range(dimensions):
                left = load(x, j * ROWS)
                right = load(x, j * ROWS + LANES)
                at = base * dimensions + j
                a, b = splat(t.vectors, at) * left + a, splat(t.vectors, at) * right + b
                at += dimensions
                c, d = splat(t.vectors, at) * left + c, splat(t.vectors, at) * right + d
                at += dimensions
                e, f = splat(t.vectors, at) * left + e, splat(t.vectors, at) * right + f
                at += dimensions
                g, h = splat(t.vectors, at) * left + g, splat(t.vectors, at) * right + h
            for place, dots in enumerate((a, b, c, d, e, f, g, h)):
                store(tile, place * LANES, dots)
            for v in range(base, min(base + TILE_VECTORS, len(t.weights))):
                for half in range(0, ROWS, LANES):
                    own = load(x, dimensions * ROWS + half)
                    norm = load(x, (dimensions + 1) * ROWS + half)
                    offset = splat(t.offsets, v)
                    size = norm * splat(t.norms, v) + maximum(offset, 0.0 - offset) - own
                    argument = load(tile, (v - base) * ROWS + half) + offset + own
                    value, doubt = _activate(argument, size * t.growth + FLOOR, size, t.degree)
                    store(
                        sums,
                        radii + half,
                        doubles(doubt) * splat(t.sizes, v) + load(sums, radii + half),
                    )
                    for column in range(v * t.weights.shape[1], (v + 1) * t.weights.shape[1]):
                        at = t.feeds[np.uintp(column)] * ROWS + half
                        store(sums, at, doubles(value) * splat(t.weights, column) + load(sums, at))
        for row in range(count):
            for s in range(len(sums)):
                out[first + row, s] = sums[s, row]


def _degree(kernel: Kernel) -> int:
    """The kernel, as `_activate` takes it."""
    degrees = {KernelKind.GAUSSIAN: GAUSSIAN, KernelKind.SIGMOID: SIGMOID, KernelKind.LINEAR: 1}
    return degrees.get(kernel.kind, kernel.degree)


def _tables(model: KernelModel) -> Tables:
    kernel = model.kernel
    dimensions = model.vectors.shape[1]
    is_gaussian = kernel.kind is KernelKind.GAUSSIAN
    origin = central_point(model.vectors) if is_gaussian else np.zeros(dimensions)
    padding = -len(model.vectors) % TILE_VECTORS
    vectors = np.pad(model.vectors - origin, ((0, padding), (0, 0)))
    is_linear = kernel.kind is KernelKind.LINEAR
    gamma = 1.0 if is_linear else float(kernel.gamma)
    coef0 = 0.0 if is_linear else kernel.coef0
    factor = 2 * gamma if is_gaussian else gamma
    with np.errstate(over="ignore"):
        squares = np.einsum("ij,ij->i", vectors, vectors)
        offsets = -gamma * squares if is_gaussian else np.full(len(vectors), coef0)
        return Tables(
            origin=origin,
            vectors=(factor * vectors).astype(np.float32),
            offsets=offsets.astype(np.float32),
            norms=(factor * np.sqrt(squares) + NEGLIGIBLE).astype(np.float32),
            square_factor=-gamma if is_gaussian else 0.0,
            growth=(dimensions + EXTRA_ROUNDINGS) * U,
            degree=_degree(kernel),
            weights=model.weights,
            feeds=model.rule.feeds(len(model.weights)).ravel(),
            sizes=np.abs(model.weights).max(axis=1),
        )


class SinglePrecision:
    """Quick prediction for a real-valued `model`."""

    def __init__(self, model: KernelModel) -> None:
        self.bias = model.bias
        self.rule = model.rule
        self.tables = _tables(model)

    def certain_classes(self, points: Floats) -> Ints:
        """[row] double precision's class for `points` [row, dimension], or UNCERTAIN."""
        out = np.empty((len(points), len(self.bias) + 1))
        x = aligned((points.shape[1] + 2, ROWS), np.float32)
        tile = aligned((TILE_VECTORS, ROWS), np.float32)
        sums = aligned((out.shape[1], ROWS), np.float64)
        _score(np.ascontiguousarray(points), self.tables, x, tile, sums, out)
        with np.errstate(all="ignore"):
            radius = WIDENING * out[:, -1:] + BIAS_ERROR * np.abs(self.bias)
            scores = out[:, :-1] + self.bias
            return self.rule.certain(scores - radius, scores + radius)
