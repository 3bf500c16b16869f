"""The integer form of a given model: every vector kept, and its answers too."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.errors import InputError
from slimsvm.lower.far import with_far_vectors_drawn_in, without_far_readings
from slimsvm.lower.input_range import headrooms, typical_rows
from slimsvm.lower.narrowest import GENEROUS, blends
from slimsvm.lower.rounding import has_table_form, lower, with_far_distance
from slimsvm.lower.wide import TOO_NARROW, gaussian_reach, gaussian_shift, lower_wide
from slimsvm.model.integer_model import NEVER_FAR, IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.wide_model import WideModel
from slimsvm.model.widths import code_unit
from slimsvm.runtime.arrays import Floats

CLOSE_ENOUGH = 5e-4
"""The root mean square error in a score, over the median size of one, that is good enough."""
COARSE_SHIFT = 20
"""Below this `gaussian_shift`, a Gaussian is under a thousand codes wide."""
RUINED = 0.05
"""Such coarse codes are refused if a tenth of the scores err by more than this share."""
PROBE_EFFORT = 2**26


def _forms(model: KernelModel, X: Floats) -> Iterator[IntegerModel]:
    """From the most wanted to the most exact. 16-bit codes and a table take half the flash."""
    if has_table_form(model) and model.input_map.matrix is None:
        codes = GENEROUS.code_limit * code_unit(model.kernel.gamma, 0) / gaussian_reach(model)
        if 2**4 < codes < 2**30:
            widths = replace(GENEROUS, octave_bits=math.floor(2 * math.log2(codes)))
            yield replace(lower(model, widths, X), far_distance=NEVER_FAR)
    drawn_in = with_far_vectors_drawn_in(model) if has_table_form(model) else None
    if drawn_in is None or gaussian_shift(model) >= 0:
        yield from (lower_wide(model, X, headroom) for headroom in headrooms(model))
    if drawn_in is not None:
        if gaussian_shift(drawn_in) >= 0:
            yield replace(lower_wide(drawn_in, X, *headrooms(model)), source=model)
    elif (ordinary := without_far_readings(model, X)) is not None:
        yield from (lower_wide(model, ordinary, headroom) for headroom in headrooms(model))


def _lowered(model: KernelModel, X: Floats) -> IntegerModel:
    affordable = PROBE_EFFORT // (model.vectors.size + 10 * model.weights.size)
    probes = blends(X, np.random.default_rng(0))[: max(50, affordable)]
    exact = model.in_batches(model.score_batch, probes)
    sizes, tried = np.abs(exact) + 1e-100, []
    for form in _forms(model, X):
        error = np.abs(form.in_batches(form.score_batch, probes) * form.score_unit - exact)
        if np.all(np.sqrt(np.mean(error**2, axis=0)) <= CLOSE_ENOUGH * np.median(sizes, axis=0)):
            return form
        tried.append((np.quantile(error / sizes, 0.9), form))
    least = min((error for error, _ in tried), default=np.inf)
    if least > RUINED and has_table_form(model) and gaussian_shift(model) < COARSE_SHIFT:
        raise InputError(TOO_NARROW)
    # Then float32 itself is the limit, or the model is all cancellation.
    enough = max(2 * least, CLOSE_ENOUGH)
    return next(
        (form for error, form in tried if error <= enough and isinstance(form, WideModel)), form
    )


def to_integer(model: KernelModel | IntegerModel, X: ArrayLike | None = None) -> IntegerModel:
    """What `export` compiles. X holds real rows, for their range; else the vectors stand in."""
    if isinstance(model, IntegerModel):
        return model
    model = model.fixed_width(X)
    rows = None if X is None else model.rows(X)
    if rows is not None and not len(rows):
        raise InputError("X has no rows to take a range from")
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            if rows is None:
                return _lowered(model, typical_rows(model))
            rows = np.where(np.abs(rows) <= np.finfo(np.float32).max, rows, np.nan)
            return with_far_distance(_lowered(model, rows), rows)
    except InputError:
        raise
    except (ArithmeticError, ValueError) as error:
        raise InputError(
            "the model's numbers are too large or small for an integer form"
        ) from error
