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
from slimsvm.precision.intervals import SLACK
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers

BLOCK = 128
"""Rows in one task."""
SPARE_ROUNDINGS = 16
"""For an exp or tanh that errs by four units in the last place, and for second-order terms."""
_KINDS = {
    KernelKind.GAUSSIAN: intervals.GAUSSIAN,
    KernelKind.POLYNOMIAL: intervals.POLYNOMIAL,
    KernelKind.SIGMOID: intervals.SIGMOID,
    KernelKind.LINEAR: intervals.LINEAR,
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


def enclose(
    model: KernelModel, low: Floats, high: Floats, errors: Floats, workers: Workers
) -> Enclosure:
    """Enclose the scores over boxes of mapped points, from `low` to `high` [row, dimension].

    `errors` is [6] from `rounding_errors`, or [row, 6] to give each row its own format.
    The radius holds for the simulated format, and also for `model.scores` and any other order of
    the formula's operations in double precision.
    """
    errors = _covering_doubles(model, low, high, errors)
    kernel = model.kernel
    feeds = model.rule.feeds(len(model.vectors))

    def of_block(start: int) -> Floats:
        """[low, high or radius; row; score]"""
        rows = slice(start, start + BLOCK)
        box = np.array([low[rows].T, high[rows].T], order="C")
        count = box.shape[2]
        out = np.zeros((3, len(model.bias), count))
        intervals.analyse(
            box=box,
            errors=np.array(errors[rows].T, order="C"),
            vectors=model.vectors,
            weights=model.weights,
            feeds=feeds,
            bias=model.bias,
            kind=_KINDS[kernel.kind],
            constants=(float(kernel.gamma), float(kernel.coef0), int(kernel.degree)),
            work=np.empty((3, count)),
            out=out,
        )
        return out.transpose(0, 2, 1)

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
