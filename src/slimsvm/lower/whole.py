"""The integer form of a given model: every vector kept, and its answers too."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.errors import InputError
from slimsvm.lower.far import with_far_vectors_drawn_in, without_far_readings
from slimsvm.lower.input_range import gaussian_extent, headrooms, typical_rows
from slimsvm.lower.narrowest import GENEROUS, blends
from slimsvm.lower.rounding import has_table_form, lower, with_far_distance
from slimsvm.lower.strongest import lower_strongest
from slimsvm.lower.wide import TOO_NARROW, lower_wide
from slimsvm.lower.wide_codes import gaussian_shift
from slimsvm.model.curve_confidence import confidence_of
from slimsvm.model.decision import RuleKind
from slimsvm.model.integer_kernels.distance import NEVER_FAR
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import code_unit
from slimsvm.runtime.arrays import Floats

CLOSE_ENOUGH = 5e-4
"""The root mean square error in a score, over the median size of one, that is good enough."""
COARSE_SHIFT = 20
"""Below this `gaussian_shift`, a Gaussian is under a thousand codes wide."""
RUINED = 0.05
"""Such coarse codes are refused if a tenth of the scores err by more than this share."""
_MOST_SCORES = 0.9
"""A form's error is the share of a score that so many of the scores stay within."""
PROBE_EFFORT = 2**26
"""About how many multiplications to spend on trying one form."""
_WEIGHT_EFFORT = 10
"""A weight's term takes about as long as so many of a vector's entries."""
_LEAST_PROBES = 50
_LEAST_SCORE_SIZE = 1e-100
_TABLE_RADII = 2**4, 2**30
"""The table serves if the Gaussian halves over a number of codes between these."""


def _table_form(model: KernelModel, X: Floats) -> IntegerModel | None:
    """With 16-bit codes and a table, which take half the flash; None if those cannot serve."""
    if not has_table_form(model) or model.input_map.matrix is not None:
        return None
    radius = GENEROUS.code_limit * code_unit(model.kernel.gamma, 0) / gaussian_extent(model)
    least, most = _TABLE_RADII
    if not least < radius < most:
        return None
    form = lower(model, replace(GENEROUS, octave_bits=math.floor(2 * math.log2(radius))), X)
    return replace(form, kernel=form.kernel.with_far_distance(NEVER_FAR))


def _wide_forms(model: KernelModel, X: Floats) -> Iterator[IntegerModel]:
    """From the most wanted to the most exact."""
    drawn_in = with_far_vectors_drawn_in(model) if has_table_form(model) else None
    if drawn_in is None or gaussian_shift(model) >= 0:
        yield from (lower_wide(model, X, headroom) for headroom in headrooms(model))
    if drawn_in is not None:
        if gaussian_shift(drawn_in) >= 0:
            yield replace(lower_wide(drawn_in, X, *headrooms(model)), source=model)
    elif (ordinary := without_far_readings(model, X)) is not None:
        yield from (lower_wide(model, ordinary, headroom) for headroom in headrooms(model))


def _lowered(model: KernelModel, X: Floats) -> IntegerModel:
    """The first form whose scores are close enough on blends of the rows X, else the best."""
    if model.rule.kind is RuleKind.STRONGEST:  # a shrunken design has the one form
        return lower_strongest(model, X)
    affordable = PROBE_EFFORT // (model.vectors.size + _WEIGHT_EFFORT * model.weights.size)
    probes = blends(X, np.random.default_rng(0))[: max(_LEAST_PROBES, affordable)]
    exact = model.in_batches(model.score_batch, probes)
    sizes = np.abs(exact) + _LEAST_SCORE_SIZE
    allowed = CLOSE_ENOUGH * np.median(sizes, axis=0)

    table_form = _table_form(model, X)
    tried: list[tuple[float, IntegerModel]] = []
    for form in chain([table_form] if table_form else [], _wide_forms(model, X)):
        gaps = np.abs(form.in_batches(form.score_batch, probes) * form.score_unit - exact)
        if np.all(np.sqrt(np.mean(gaps**2, axis=0)) <= allowed):
            return form
        tried.append((float(np.quantile(gaps / sizes, _MOST_SCORES)), form))
    least = min((error for error, _ in tried), default=np.inf)
    if least > RUINED and has_table_form(model) and gaussian_shift(model) < COARSE_SHIFT:
        raise InputError(TOO_NARROW)

    # Then float32 itself is the limit, or the model is all cancellation.
    enough = max(2 * least, CLOSE_ENOUGH)
    for error, form in tried:
        if error <= enough and form is not table_form:
            return form
    _, most_exact = tried[-1]
    return most_exact


def _with_probabilities(form: IntegerModel) -> IntegerModel:
    """With its source's probabilities, if that has any, as its confidence."""
    probabilities = form.source.probabilities
    if probabilities is None:
        return form
    return replace(form, calibration=confidence_of(probabilities, form.rule, form.score_unit))


def to_integer(model: KernelModel | IntegerModel, X: ArrayLike | None = None) -> IntegerModel:
    """The integer model that `export` compiles: every vector kept, and the answers too.

    An imported model's probabilities become its confidence.

    Parameters
    ----------
    model : Any model. An integer model is returned as it is.
    X : [row, feature] real readings, for the input range. Without them the vectors stand in, and
        no row is flagged as far.
    """
    if isinstance(model, IntegerModel):
        return model
    model.refuse_one_class_design("an export of the real-valued form")
    model = model.fixed_width(X)
    rows = None if X is None else model.rows(X)
    if rows is not None and not len(rows):
        raise InputError("X has no rows to take a range from")
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            if rows is None:
                return _with_probabilities(_lowered(model, typical_rows(model)))
            rows = np.where(np.abs(rows) <= np.finfo(np.float32).max, rows, np.nan)
            return _with_probabilities(with_far_distance(_lowered(model, rows), rows))
    except InputError:
        raise
    except (ArithmeticError, ValueError) as error:
        raise InputError(
            "the model's numbers are too large or small for an integer form"
        ) from error
