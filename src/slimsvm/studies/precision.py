"""How the labels change as the working precision falls (experiment E3)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slimsvm.precision.bounds import UNPROVEN, proven_precisions
from slimsvm.precision.formats import NAMED_FORMATS, FloatFormat
from slimsvm.precision.simulation import rounded_parameters, simulate_points
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Case, StudiedSvm

PRECISIONS = np.arange(4, 54)
EXPONENT_BITS = np.arange(2, 12)


@dataclass(frozen=True, eq=False)
class FormatSweep:
    """One entry for each format tried, from the narrowest."""

    deviation: Floats
    """The error less that in double precision, in points."""
    changed: Ints
    """Labels that differ from double precision's. Errors can cancel; these cannot."""

    def safe_from(self, widths: Ints) -> int | None:
        """The narrowest width from which on no label changes."""
        return next((int(w) for at, w in enumerate(widths) if not self.changed[at:].any()), None)


@dataclass(frozen=True, eq=False)
class PrecisionStudy:
    subject: StudiedSvm
    full: FormatSweep
    """Over PRECISIONS, with every operation rounded."""
    parameters: FormatSweep
    """The same with only the parameters rounded."""
    exponents: FormatSweep
    """Over EXPONENT_BITS, at the observed precision."""
    named: FormatSweep
    row_bits: Ints
    """Each row's proven precision."""

    @property
    def observed_bits(self) -> int:
        return self.full.safe_from(PRECISIONS) or 53

    @property
    def exponent_bits(self) -> int:
        return self.exponents.safe_from(EXPONENT_BITS) or 11

    @property
    def proven_bits(self) -> int | None:
        return None if self.row_bits.max() == UNPROVEN else int(self.row_bits.max())

    @property
    def narrowest_format(self) -> str:
        """Observed to change no label."""
        clean = (
            name
            for name, changed in zip(NAMED_FORMATS, self.named.changed, strict=True)
            if not changed
        )
        return next(clean, "float64")


def weight_exponent(subject: StudiedSvm) -> int:
    """e in D = 2^(e - p), the rounding error of the largest weight at precision p."""
    return math.frexp(subject.largest_weight)[1] - 1


def estimated_bits(subject: StudiedSvm, exponent: int) -> int:
    """Anguita's bound as a precision. It is an estimate: it leaves out the arithmetic's rounding,
    and protects only the rows outside the margin."""
    return math.ceil(exponent - math.log2(subject.anguita_bound))


def _fully_rounded(case: Case, fmt: FloatFormat) -> Floats:
    return simulate_points(case.model, case.points, fmt.grid, fmt.grid)


def _parameters_rounded(case: Case, fmt: FloatFormat) -> Floats:
    model = rounded_parameters(case.model, fmt)
    return model.in_batches(model.score_points, case.points)


def _sweep(
    subject: StudiedSvm,
    formats: Sequence[FloatFormat],
    score: Callable[[Case, FloatFormat], Floats],
    workers: Workers,
    stage: str,
) -> FormatSweep:
    def classes(fmt: FloatFormat) -> Ints:
        scores = np.concatenate([score(case, fmt) for case in subject.cases])
        # A score that overflowed is no answer, even where its sign happens to be right.
        decided = subject.cases[0].model.rule.decide(scores)
        return np.where(np.isfinite(scores).all(axis=1), decided, -1)

    answers, truth, exact = (
        np.array(workers.spread(classes, formats, stage)),
        subject.truth,
        subject.classes,
    )
    deviation = 100 * (np.mean(answers != truth, axis=1) - np.mean(exact != truth))
    return FormatSweep(deviation, np.sum(answers != exact, axis=1))


def study_precision(subject: StudiedSvm, workers: Workers) -> PrecisionStudy:
    formats = [FloatFormat(bits) for bits in PRECISIONS.tolist()]
    full = _sweep(subject, formats, _fully_rounded, workers, "Rounding every operation")
    narrower = [
        FloatFormat(full.safe_from(PRECISIONS) or 53, bits) for bits in EXPONENT_BITS.tolist()
    ]
    return PrecisionStudy(
        subject,
        full,
        _sweep(subject, formats, _parameters_rounded, workers, "Rounding the parameters"),
        _sweep(subject, narrower, _fully_rounded, workers, "Narrowing the exponent"),
        _sweep(subject, list(NAMED_FORMATS.values()), _fully_rounded, workers, "Named formats"),
        np.concatenate(
            [proven_precisions(case.model, case.points, workers) for case in subject.cases]
        ),
    )
