"""Proven enclosures of a `KernelModel`'s scores in a format."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.model.decision import DecisionRule
from slimsvm.model.gaussian import DOUBLE_ROUNDING, Gaussian
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision import intervals
from slimsvm.precision.formats import Format
from slimsvm.precision.intervals import SLACK, TINY
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers

BLOCK = 128
"""Rows in one task."""
SPARE_ROUNDINGS = 16
"""For an exp or tanh that errs by four units in the last place, and for second-order terms."""
_OF_OPERATIONS, _OF_SUMS = slice(0, 3), slice(3, 6)
"""Where the errors for `intervals.analyse` hold those two `intervals.Error`s."""
_KINDS = {
    KernelKind.GAUSSIAN: intervals.GAUSSIAN,
    KernelKind.POLYNOMIAL: intervals.POLYNOMIAL,
    KernelKind.SIGMOID: intervals.SIGMOID,
    KernelKind.LINEAR: intervals.LINEAR,
    KernelKind.DISTANCE: intervals.DISTANCE,
}


@dataclass(frozen=True, eq=False)
class Enclosure:
    """[row, score]: the exact score lies from low to high, and the other within radius of it."""

    low: Floats
    high: Floats
    radius: Floats

    def proven_classes(self, rule: DecisionRule) -> Ints:
        """[row] the class that both scores must give, or -1 where they might differ."""
        with np.errstate(invalid="ignore", over="ignore"):
            low, high = self.low - self.radius, self.high + self.radius
            return rule.certain(np.nextafter(low, -np.inf), np.nextafter(high, np.inf))


def rounding_errors(fmt: Format, accumulator: Format | None = None) -> Floats:
    """[6] the `intervals.Error` of the format, and then that of the accumulator."""
    errors: list[float] = []
    for grid in (fmt.grid, (accumulator or fmt).grid):
        places = 1.0 if grid.truncate else 0.5
        errors += (
            math.ldexp(places, 1 - grid.precision),
            math.ldexp(places, grid.least_exponent),
            grid.most,
        )
    return np.array(errors)


def _covering_doubles(model: KernelModel, low: Floats, high: Floats, errors: Floats) -> Floats:
    """[row, 7] errors for `intervals.analyse`: the format's, raised to cover double precision.

    A sum of n terms in any order, fused or not, errs by at most n roundings of each term. So each
    operation is charged as many roundings as the longest sum or power could give it.
    """
    operations = sum(model.vectors.shape) + model.kernel.degree + SPARE_ROUNDINGS
    relative = np.full(len(low), operations * DOUBLE_ROUNDING)
    if isinstance(kernel := model.kernel_values, Gaussian):
        relative += np.expm1(kernel.cancellation(low, high))
    by_row = np.broadcast_to(errors, (len(low), errors.shape[-1]))
    of_format, absolute, largest, *of_accumulator = by_row.T
    # An error is taken of the power of two below a value, which may be only half of it.
    of_operations = np.maximum(of_format, 2 * relative)
    largest = np.minimum(largest, np.finfo(np.float64).max / operations)
    return np.column_stack([of_operations, absolute, largest, *of_accumulator, of_format])


def _stored(parameters: Floats, errors: Floats) -> Floats:
    """[3, parameter, row] the quantities of parameters that are rounded to each row's format."""
    quantities = np.zeros((3, len(parameters), errors.shape[1]))
    quantities[:2] = parameters[:, None]
    intervals.add_to(quantities, np.zeros_like(quantities), errors[_OF_OPERATIONS])
    return quantities


def _add_weighted(
    sums: Floats, model: KernelModel, weights: Floats, feeds: Ints, box: Floats, errors: Floats
) -> None:
    """Add the model's kernel values times `weights` to `sums`. See `intervals.analyse`."""
    kernel = model.kernel
    intervals.analyse(
        box=box,
        errors=errors,
        vectors=model.vectors,
        weights=np.array(weights, order="C"),
        feeds=feeds,
        kind=_KINDS[kernel.kind],
        constants=(float(kernel.gamma), float(kernel.coef0), int(kernel.degree)),
        work=np.empty((3, box.shape[2])),
        out=sums,
    )


def _summed_scores(model: KernelModel, box: Floats, errors: Floats) -> Floats:
    """[3, score, row] the quantities before the bias, where a score is a sum over vectors."""
    scores = np.zeros((3, len(model.bias), box.shape[2]))
    _add_weighted(scores, model, model.weights, model.rule.feeds(len(model.vectors)), box, errors)
    return scores


def _cancellation(vectors: Floats, box: Floats) -> Floats:
    """[vector, row] bounds the error of |z|^2 - 2 z.V + |V|^2 in doubles, in any order.

    With S = |z|^2 + |V|^2, the two squares err by d roundings of S, and their sum with the products
    by d + 2 roundings of 2 S. The bound overflows before any of those terms can.
    """
    of_points = np.square(box).max(axis=0).sum(axis=0)
    of_vectors = np.square(vectors).sum(axis=1, keepdims=True)
    sizes = 4 * (of_points + of_vectors) + TINY
    return np.asarray(sizes * ((vectors.shape[1] + 2) * DOUBLE_ROUNDING))


def _largest(rule: DecisionRule, exponents: Floats) -> Floats:
    """[3, class, row] the quantity of each class's largest among `exponents` [3, vector, row].

    A vector's error counts only as far as it could lift that vector above the strongest.
    """
    assert rule.vectors_per_class is not None
    low, high, radius = exponents.transpose(0, 2, 1)
    least = rule.strongest(low)
    behind = np.maximum(np.repeat(least, rule.vectors_per_class, axis=1) - high, 0)
    reach = rule.strongest(radius - behind * (1 - SLACK)) * (1 + SLACK)
    return np.array([least.T, rule.strongest(high).T, reach.T], order="C")


def _strongest_scores(model: KernelModel, box: Floats, errors: Floats) -> Floats:
    """[3, score, row] the quantities before the bias, where each class's strongest counts."""
    factors = model.weights[:, :1]
    exponents = _stored(model.weights[:, 1], errors)
    _add_weighted(exponents, model, factors, np.arange(len(factors)).reshape(-1, 1), box, errors)
    with np.errstate(invalid="ignore", over="ignore"):
        exponents[2] += np.abs(factors) * _cancellation(model.vectors, box)
        by_class = _largest(model.rule, exponents)
    if not model.rule.is_by_sign:
        return by_class
    low, high, radius = by_class[:, :1]
    difference = by_class[:, 1:].copy()
    intervals.add_to(difference, np.array([-high, -low, radius]), errors[_OF_SUMS])
    return difference


def enclose(
    model: KernelModel, low: Floats, high: Floats, errors: Floats, workers: Workers
) -> Enclosure:
    """Enclose the scores over boxes of mapped points, from `low` to `high` [row, dimension].

    `errors` is [6] from `rounding_errors`, or [row, 6] to give each row its own format.
    The radius holds for the simulated format, and also for `model.scores` and any other order of
    the formula's operations in double precision.
    """
    errors = _covering_doubles(model, low, high, errors)
    scores_of = _summed_scores if model.rule.adds_up else _strongest_scores

    def of_block(start: int) -> Floats:
        """[low, high or radius; row; score]"""
        rows = slice(start, start + BLOCK)
        box = np.array([low[rows].T, high[rows].T], order="C")
        own_errors = np.array(errors[rows].T, order="C")
        scores = scores_of(model, box, own_errors)
        intervals.add_to(scores, _stored(model.bias, own_errors), own_errors[_OF_SUMS])
        return scores.transpose(0, 2, 1)

    blocks = workers.map(of_block, range(0, len(low) or 1, BLOCK))
    least, most, radius = np.concatenate(blocks, axis=1)
    return Enclosure(least, most, np.where(np.isnan(radius), np.inf, radius))


def mapped_box(input_map: InputMap, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """[1, dimension] ends of a box that holds the image of every row from low to high."""
    ends = input_map.unclipped(np.array([low, high]))
    if input_map.limit is not None:
        ends = np.clip(ends, -input_map.limit, input_map.limit)
    least, most = ends.min(axis=0, keepdims=True), ends.max(axis=0, keepdims=True)
    offset = 0 if input_map.offset is None else input_map.offset
    if input_map.matrix is None:
        return least + offset, most + offset
    sizes = np.abs(input_map.matrix).T
    rounding = np.abs(ends).max(axis=0) @ sizes * len(sizes) * SLACK
    half_width = (most - least) / 2 @ sizes + rounding
    middle = (most + least) / 2 @ input_map.matrix.T
    limit = input_map.matrix_limit or np.inf
    least = np.clip(middle - half_width, -limit, limit)
    most = np.clip(middle + half_width, -limit, limit)
    return least + offset, most + offset
