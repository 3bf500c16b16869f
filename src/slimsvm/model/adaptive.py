"""Classes from float32 matrix products, for the rows where that is proven to be enough.

A kernel's argument is a float32 sum of n terms whose factors were rounded first, so it is off by at
most (n + 4) 2^-24 times the sum of the terms' sizes, which Cauchy-Schwarz bounds. That becomes an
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

    origin: Floats  # [dimension]
    vectors: Floats  # [vector, dimension] float32, padded to a multiple of TILE_VECTORS
    offsets: Floats  # [vector] float32
    norms: Floats  # [vector] float32
    square_factor: float
    growth: float  # the argument's error over the size of its terms
    degree: int
    weights: Floats  # [vector, column]
    feeds: Ints  # flat, as the weights: the score that each adds to
    sizes: Floats  # [vector] its largest weight


class Block(NamedTuple):
    """The working arrays for ROWS rows. Loops run across the rows, which are the last axis."""

    x: Floats  # [dimension, row] float32, less the origin
    squares: Floats  # [row] float32 square_factor |x|^2
    norms: Floats  # [row] float32 |x|
    dots: Floats  # [vector of the tile, row] float32
    scores: Floats  # [score, row] without the bias
    radii: Floats  # [row] a bound on the error of each of its scores


def _new_block(dimensions: int, scores: int) -> Block:
    """From one allocation of each width, since aligning one takes as long as scoring a few rows."""
    narrow = aligned((2 + TILE_VECTORS + dimensions, ROWS), np.float32)
    wide = aligned((1 + scores, ROWS), np.float64)
    return Block(
        squares=narrow[0],
        norms=narrow[1],
        dots=narrow[2 : 2 + TILE_VECTORS],
        x=narrow[2 + TILE_VECTORS :],
        radii=wide[0],
        scores=wide[1:],
    )


@inline
def _activate(argument: Vector, error: Vector, size: Vector, degree: int) -> tuple[Vector, Vector]:
    """The kernel's value, and a bound on its error, given the argument's error and terms' size."""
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


@inline
def _start_block(points: Floats, tables: Tables, block: Block) -> None:
    """Take in up to ROWS points, and clear the sums."""
    for row in range(len(points)):
        square = 0.0
        for j in range(points.shape[1]):
            value = points[row, j] - tables.origin[j]
            block.x[j, row] = value if abs(value) > NEGLIGIBLE else 0.0
            square += value * value
        block.squares[row] = tables.square_factor * square
        block.norms[row] = np.sqrt(square) + NORM_FLOOR
    for at in range(0, block.scores.size, LANES):
        store(block.scores, at, 0.0)
    for at in range(0, ROWS, LANES):
        store(block.radii, at, 0.0)


@inline
def _multiply_tile(vectors: Floats, first: int, block: Block) -> None:
    """Fill `block.dots` for the TILE_VECTORS vectors from `first` on.

    A vector has two running sums, for the left and the right half of the rows. The eight are
    written out so that they stay in registers.
    """
    dimensions = vectors.shape[1]
    a = b = c = d = e = f = g = h = singles(0.0)
    for j in range(dimensions):
        left = load(block.x, j * ROWS)
        right = load(block.x, j * ROWS + LANES)
        at = first * dimensions + j
        entry = splat(vectors, at)
        a, b = entry * left + a, entry * right + b
        entry = splat(vectors, at + dimensions)
        c, d = entry * left + c, entry * right + d
        entry = splat(vectors, at + 2 * dimensions)
        e, f = entry * left + e, entry * right + f
        entry = splat(vectors, at + 3 * dimensions)
        g, h = entry * left + g, entry * right + h
    for place, dots in enumerate((a, b, c, d, e, f, g, h)):
        store(block.dots, place * LANES, dots)


@inline
def _add_vector(tables: Tables, vector: int, in_tile: int, block: Block) -> None:
    """Add one vector's weighted kernel values to the scores, and their errors to the radii."""
    columns = tables.weights.shape[1]
    offset = splat(tables.offsets, vector)
    for half in range(0, ROWS, LANES):
        square = load(block.squares, half)  # at most 0
        largest_dot = load(block.norms, half) * splat(tables.norms, vector)
        size = largest_dot + maximum(offset, 0.0 - offset) - square
        argument = load(block.dots, in_tile * ROWS + half) + offset + square
        value, error = _activate(argument, size * tables.growth + FLOOR, size, tables.degree)
        radius = doubles(error) * splat(tables.sizes, vector) + load(block.radii, half)
        store(block.radii, half, radius)
        for weight in range(vector * columns, (vector + 1) * columns):
            at = tables.feeds[np.uintp(weight)] * ROWS + half
            score = doubles(value) * splat(tables.weights, weight) + load(block.scores, at)
            store(block.scores, at, score)


@compiled
def _score(points: Floats, tables: Tables, block: Block, scores: Floats, radii: Floats) -> None:
    """Fill scores [row, score], without the bias, and radii [row]."""
    vectors = len(tables.weights)
    for first_row in range(0, len(points), ROWS):
        rows = points[first_row : first_row + ROWS]
        _start_block(rows, tables, block)
        for first in range(0, vectors, TILE_VECTORS):
            _multiply_tile(tables.vectors, first, block)
            for vector in range(first, min(first + TILE_VECTORS, vectors)):
                _add_vector(tables, vector, vector - first, block)
        for row in range(len(rows)):
            radii[first_row + row] = block.radii[row]
            for score in range(scores.shape[1]):
                scores[first_row + row, score] = block.scores[score, row]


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

    def _bounded_scores(self, points: Floats) -> tuple[Floats, Floats]:
        """The scores of `points` [row, dimension] and bounds on their errors, each [row, score]."""
        block = _new_block(points.shape[1], len(self.bias))
        scores = np.empty((len(points), len(self.bias)))
        radii = np.empty(len(points))
        _score(np.ascontiguousarray(points), self.tables, block, scores, radii)
        return scores + self.bias, WIDENING * radii[:, None] + BIAS_ERROR * np.abs(self.bias)

    def certain_classes(self, points: Floats) -> Ints:
        """[row] double precision's class for `points` [row, dimension], or UNCERTAIN."""
        with np.errstate(all="ignore"):
            scores, radius = self._bounded_scores(points)
            return self.rule.certain(scores - radius, scores + radius)
