"""Proven error bounds, and what follows from them about labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.errors import InputError
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision.enclosure import enclose, mapped_box, rounding_errors
from slimsvm.precision.formats import (
    DOUBLE_PRECISION,
    FEWEST_BITS,
    NAMED_FORMATS,
    FloatFormat,
    Format,
)
from slimsvm.precision.integer_bound import enclose_integer
from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.parallel import Workers

UNPROVEN = DOUBLE_PRECISION + 1
"""Stands for a row's precision when even 53 bits cannot be proven: its score is all but a tie."""


def error_bound(
    model: KernelModel | IntegerModel,
    X: ArrayLike,
    fmt: Format | None = None,
    accumulator: Format | None = None,
    *,
    jobs: int | None = None,
) -> Floats:
    """A proven bound on the error of each score on each row.

    For a KernelModel: on |simulate(model, X, fmt, accumulator) - exact score|, and infinite where
    overflow is possible. It covers the error of `model.scores` too. For an IntegerModel, which
    takes no format: on its scores times `score_unit` against its source's, in the source's units.

    Parameters
    ----------
    model : A `KernelModel` or an `IntegerModel`.
    X : [row, feature] raw rows, as for `model.predict`. So a model of recordings takes samples,
        and its `of_rows` takes features.
    fmt : The `FloatFormat` or `FixedFormat` of every operation. A KernelModel needs one.
    accumulator : The format of the two running sums, if it is not `fmt`.
    jobs : How many threads work; by default one for each core.

    Returns
    -------
    The bounds in the shape of `model.scores(X)`: [row] for two classes, else [row, score].

    Examples
    --------
    >>> bound = error_bound(model, X, FloatFormat.named("float16"))
    >>> keeps_label = abs(model.scores(X)) > 2 * bound  # for two classes
    """
    (model.source if isinstance(model, IntegerModel) else model).refuse_one_class_design(
        "an error bound"
    )
    rows = model.rows(X)
    workers = Workers(jobs)
    if isinstance(model, IntegerModel):
        if fmt or accumulator:
            raise InputError("an IntegerModel has its own widths; for a format, pass its .source")
        return model.shaped(enclose_integer(model, rows, workers).radius)
    if fmt is None:
        raise InputError("the bound for a KernelModel needs a format, such as FloatFormat(16)")
    points = model.input_map(rows)
    errors = rounding_errors(fmt, accumulator)
    return model.shaped(enclose(model, points, points, errors, workers).radius)


def _proven(model: KernelModel, points: Floats, errors: Floats, workers: Workers) -> Bools:
    return enclose(model, points, points, errors, workers).proven_classes(model.rule) >= 0


def proven_precisions(model: KernelModel, points: Floats, workers: Workers) -> Ints:
    """[row] the precision from which on a label provably cannot change, or UNPROVEN.

    `points` [row, dimension] have been through the input map. The bound only falls as precision
    rises, so each row's is found by bisection.
    """
    formats = [FloatFormat(max(bits, FEWEST_BITS)) for bits in range(UNPROVEN)]
    errors = np.array([rounding_errors(fmt) for fmt in formats])
    fails = np.full(len(points), FEWEST_BITS - 1)
    holds = np.full(len(points), UNPROVEN)
    while len(open_rows := np.flatnonzero(holds - fails > 1)):
        middle = (fails[open_rows] + holds[open_rows]) // 2
        proven = _proven(model, points[open_rows], errors[middle], workers)
        holds[open_rows[proven]] = middle[proven]
        fails[open_rows[~proven]] = middle[~proven]
    return holds


def bits_for_all(row_bits: Ints) -> int | None:
    """The largest of the rows' `proven_precisions`, or None if one is UNPROVEN."""
    most = int(row_bits.max())
    return None if most == UNPROVEN else most


@dataclass(frozen=True, eq=False)
class Certificate:
    """What can be proven about a model's labels on some rows, and its scores on an input range.

    All but the last two fields are about the real-valued model, computed in floating point. Those
    two are None unless the model is an `IntegerModel`.
    """

    row_bits: Ints
    """[row] the precision from which on its label cannot change, or UNPROVEN."""
    proven_rows: dict[str, int]
    """By named format: how many rows provably keep their label."""
    range_bounds: dict[str, float]
    """By named format: the score's error for any input in the range; infinite on overflow."""
    integer_proven_rows: int | None
    """Rows on which the integer model provably gives its source's label."""
    integer_bound: float | None
    """The largest of the rows' bounds."""

    @property
    def proven_bits(self) -> int | None:
        """The precision at which every row keeps its label; None if one is too near a tie."""
        return bits_for_all(self.row_bits)

    @property
    def narrowest_format(self) -> str | None:
        """The first named format in which every row keeps its label, if there is one."""
        every = len(self.row_bits)
        return next((name for name, rows in self.proven_rows.items() if rows == every), None)


def certify(model: KernelModel | IntegerModel, X: Floats, workers: Workers) -> Certificate:
    """Prove what can be proven for raw rows X [row, feature], in every named format.

    The input range is an IntegerModel's training range, and otherwise that of the rows.
    """
    (model.source if isinstance(model, IntegerModel) else model).refuse_one_class_design(
        "a proof of bits"
    )
    integer_rows = integer_bound = None
    if isinstance(model, IntegerModel):
        source = model.source
        low, high = model.training_low, model.training_high
        enclosure = enclose_integer(model, X, workers)
        integer_rows = int(np.sum(enclosure.proven_classes(model.rule) >= 0))
        integer_bound = float(enclosure.radius.max())
    else:
        source = model
        low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    points = source.input_map(X)
    box = mapped_box(source.input_map, low, high)
    row_bits = proven_precisions(source, points, workers)
    proven_rows = {}
    range_bounds = {}
    for name, fmt in NAMED_FORMATS.items():
        errors = rounding_errors(fmt)
        # A narrower exponent proves nothing that the same precision with a wide one does not.
        hopeful = points[row_bits <= fmt.precision]
        proven_rows[name] = int(_proven(source, hopeful, errors, workers).sum())
        range_bounds[name] = float(enclose(source, *box, errors, workers).radius.max())
    return Certificate(
        row_bits=row_bits,
        proven_rows=proven_rows,
        range_bounds=range_bounds,
        integer_proven_rows=integer_rows,
        integer_bound=integer_bound,
    )
