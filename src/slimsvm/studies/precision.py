"""How the labels change as the working precision falls: experiment E3 of Lesser et al. (2011)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from slimsvm.precision.bounds import bits_for_all, proven_precisions
from slimsvm.precision.formats import (
    DOUBLE_EXPONENT_BITS,
    DOUBLE_PRECISION,
    NAMED_FORMATS,
    FloatFormat,
)
from slimsvm.precision.simulation import rounded_parameters, simulate_points
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Case, StudiedSvm

PRECISIONS = np.arange(4, DOUBLE_PRECISION + 1)
"""Those tried, in bits that count the hidden one."""
EXPONENT_BITS = np.arange(2, DOUBLE_EXPONENT_BITS + 1)
_NO_ANSWER = -1
"""In place of a class."""


@dataclass(frozen=True, eq=False)
class FormatSweep:
    """One entry for each format tried, from the narrowest."""

    deviation: Floats
    """The error less that in double precision, in points."""
    changed: Ints
    """Labels that differ from double precision's. Errors can cancel; these cannot."""

    def safe_from(self, widths: Ints) -> int | None:
        """The narrowest of the formats' `widths` from which on no label changes, if any."""
        for place, width in enumerate(widths):
            if not self.changed[place:].any():
                return int(width)
        return None


@dataclass(frozen=True, eq=False)
class PrecisionStudy:
    """The result of `study_precision`."""

    studied: StudiedSvm
    full: FormatSweep
    """Over PRECISIONS, with every operation rounded."""
    parameters: FormatSweep
    """The same with only the parameters rounded."""
    exponents: FormatSweep
    """Over EXPONENT_BITS, at the observed precision."""
    named: FormatSweep
    """Over NAMED_FORMATS."""
    row_bits: Ints
    """[row] the precision that is proven to keep its label, or UNPROVEN."""

    @property
    def observed_bits(self) -> int:
        """The precision from which on no label changed."""
        return _observed_bits(self.full)

    @property
    def exponent_bits(self) -> int:
        """The exponent's width from which on no label changed, at the observed precision."""
        return self.exponents.safe_from(EXPONENT_BITS) or DOUBLE_EXPONENT_BITS

    @property
    def proven_bits(self) -> int | None:
        """The precision that is proven to keep every label. None if a row is too near a tie."""
        return bits_for_all(self.row_bits)

    @property
    def narrowest_format(self) -> str:
        """The name of the first named format that was observed to change no label."""
        for name, changed in zip(NAMED_FORMATS, self.named.changed, strict=True):
            if not changed:
                return name
        return "float64"


def weight_exponent(studied: StudiedSvm) -> int:
    """e in D = 2^(e - p), the rounding error of the largest weight at precision p."""
    _, exponent = math.frexp(studied.largest_weight)
    return exponent - 1


def estimated_bits(studied: StudiedSvm, exponent: int) -> int:
    """Anguita's bound as a precision, for weights of this `weight_exponent`.

    It is an estimate: it leaves out the arithmetic's rounding, and protects only the rows outside
    the margin.
    """
    return math.ceil(exponent - math.log2(studied.anguita_bound))


def _observed_bits(full: FormatSweep) -> int:
    return full.safe_from(PRECISIONS) or DOUBLE_PRECISION


def _fully_rounded(case: Case, fmt: FloatFormat) -> Floats:
    return simulate_points(case.model, case.points, fmt.grid, fmt.grid)


def _parameters_rounded(case: Case, fmt: FloatFormat) -> Floats:
    model = rounded_parameters(case.model, fmt)
    return model.in_batches(model.score_points, case.points)


def study_precision(studied: StudiedSvm, workers: Workers) -> PrecisionStudy:
    """Score the test rows in every floating-point format, and prove what each row needs."""
    truth = studied.truth
    exact = studied.classes
    rule = studied.cases[0].model.rule

    def sweep(
        formats: Iterable[FloatFormat], score: Callable[[Case, FloatFormat], Floats], stage: str
    ) -> FormatSweep:
        def classes(fmt: FloatFormat) -> Ints:
            scores = np.concatenate([score(case, fmt) for case in studied.cases])
            # A score that overflowed is no answer, even where its sign happens to be right.
            return np.where(np.isfinite(scores).all(axis=1), rule.decide(scores), _NO_ANSWER)

        answers = np.array(workers.spread(classes, list(formats), stage))  # [format, row]
        return FormatSweep(
            deviation=100 * (np.mean(answers != truth, axis=1) - np.mean(exact != truth)),
            changed=np.sum(answers != exact, axis=1),
        )

    by_precision = [FloatFormat(bits) for bits in PRECISIONS.tolist()]
    full = sweep(by_precision, _fully_rounded, "Rounding every operation")
    by_exponent = [FloatFormat(_observed_bits(full), bits) for bits in EXPONENT_BITS.tolist()]
    return PrecisionStudy(
        studied=studied,
        full=full,
        parameters=sweep(by_precision, _parameters_rounded, "Rounding the parameters"),
        exponents=sweep(by_exponent, _fully_rounded, "Narrowing the exponent"),
        named=sweep(NAMED_FORMATS.values(), _fully_rounded, "Named formats"),
        row_bits=np.concatenate(
            [proven_precisions(case.model, case.points, workers) for case in studied.cases]
        ),
    )
