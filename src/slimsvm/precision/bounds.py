"""Proven error bounds, and what follows from them about labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.errors import InputError
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision.enclosure import enclose, mapped_box, rounding_errors
from slimsvm.precision.formats import NAMED_FORMATS, FloatFormat, Format
from slimsvm.precision.integer_bound import enclose_integer
from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.parallel import Workers

UNPROVEN = 54
"""Stands for a row's precision when even 53 bits cannot be proven: its score is all but a tie."""


def error_bound(
    model: KernelModel | IntegerModel,
    X: ArrayLike,
    fmt: Format | None = None,
    accumulator: Format | None = None,
    *,
    jobs: int | None = None,
) -> Floats:
    """A proven bound on each score's error, in the shape of `scores`.

    For a KernelModel: on |simulate(model, X, fmt, accumulator) - exact score|, and infinite where
    overflow is possible. It covers the error of `model.scores` too. For an IntegerModel, which
    takes no format: on its scores times `score_unit` against its source's, in the source's units.
    """
    rows, workers = model.rows(X), Workers(jobs)
    if isinstance(model, IntegerModel):
        if fmt or accumulator:
            raise InputError("an IntegerModel has its own widths; for a format, pass its .source")
        return model.shaped(enclose_integer(model, rows, workers).radius)
    if fmt is None:
        raise InputError("the bound for a KernelModel needs a format, such as FloatFormat(16)")
    points = model.input_map(rows)
    return model.shaped(
        enclose(model, points, points, rounding_errors(fmt, accumulator), workers).radius
    )


def _proven(model: KernelModel, points: Floats, errors: Floats, workers: Workers) -> Bools:
    return enclose(model, points, points, errors, workers).proven_classes(model.rule) >= 0


def proven_precisions(model: KernelModel, points: Floats, workers: Workers) -> Ints:
    """For each mapped row, the precision from which on its label provably cannot change.

    The bound only falls as precision rises, so each row's is found by bisection.
    """
    errors = np.array([rounding_errors(FloatFormat(max(bits, 2))) for bits in range(UNPROVEN)])
    fails, holds = np.full(len(points), 1), np.full(len(points), UNPROVEN)
    while len(open_rows := np.flatnonzero(holds - fails > 1)):
        middle = (fails[open_rows] + holds[open_rows]) // 2
        proven = _proven(model, points[open_rows], errors[middle], workers)
        holds[open_rows[proven]], fails[open_rows[~proven]] = middle[proven], middle[~proven]
    return holds


@dataclass(frozen=True, eq=False)
class Certificate:
    """All but the last two fields are about the real-valued model, computed in floating point."""

    row_bits: Ints
    proven_rows: dict[str, int]
    """By named format."""
    range_bounds: dict[str, float]
    """By named format: the score's error for any input in the range; infinite on overflow."""
    integer_proven_rows: int | None
    """Rows on which the integer model provably gives its source's label."""
    integer_bound: float | None
    """The largest of the rows' bounds."""

    @property
    def proven_bits(self) -> int | None:
        """None if some row is too near a tie to prove."""
        return None if self.row_bits.max() == UNPROVEN else int(self.row_bits.max())

    @property
    def narrowest_format(self) -> str | None:
        return next((n for n, rows in self.proven_rows.items() if rows == len(self.row_bits)), None)


def certify(model: KernelModel | IntegerModel, X: Floats, workers: Workers) -> Certificate:
    """The range is an IntegerModel's training range, and otherwise that of the rows."""
    source, integer_rows, integer_bound = model, None, None
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    if isinstance(model, IntegerModel):
        source, low, high = model.source, model.training_low, model.training_high
        gaps = enclose_integer(model, X, workers)
        integer_rows = int(np.sum(gaps.proven_classes(model.rule) >= 0))
        integer_bound = float(gaps.radius.max())
    assert isinstance(source, KernelModel)
    points, box = source.input_map(X), mapped_box(source.input_map, low, high)
    row_bits, proven_rows, range_bounds = proven_precisions(source, points, workers), {}, {}
    for name, fmt in NAMED_FORMATS.items():
        # A narrower exponent proves nothing that the same precision with a wide one does not.
        hopeful, errors = points[row_bits <= fmt.precision], rounding_errors(fmt)
        proven_rows[name] = int(_proven(source, hopeful, errors, workers).sum())
        range_bounds[name] = float(enclose(source, *box, errors, workers).radius.max())
    return Certificate(row_bits, proven_rows, range_bounds, integer_rows, integer_bound)
