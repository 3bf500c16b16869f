"""The precision studies in words, figures and tables."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from slimsvm.precision.bounds import UNPROVEN
from slimsvm.precision.formats import NAMED_FORMATS
from slimsvm.precision.perturbation import KINDS
from slimsvm.report.precision_plots import changes_plot, kinds_plot, sources_plot, spread_plot
from slimsvm.report.study import Plot, StudyReport
from slimsvm.studies.perturbation import ALL_PARAMETERS, Perturbation
from slimsvm.studies.precision import (
    EXPONENT_BITS,
    PRECISIONS,
    PrecisionStudy,
    estimated_bits,
    weight_exponent,
)

ONSET = 1
"""Points of mean deviation from which noise is said to show."""


def precision_table(study: PrecisionStudy) -> pd.DataFrame:
    """A row for each precision: what was observed, and how many rows it is proven for."""
    return pd.DataFrame(
        {
            "precision": PRECISIONS,
            "deviation": study.full.deviation,
            "changed_labels": study.full.changed,
            "deviation_parameters_only": study.parameters.deviation,
            "changed_labels_parameters_only": study.parameters.changed,
            "proven_rows": np.sum(study.row_bits <= PRECISIONS[:, None], axis=1),
        }
    )


def perturbation_table(studies: Sequence[Perturbation]) -> pd.DataFrame:
    """A row of deviations, in points, for each study, kind of noise and level."""
    return pd.concat(
        pd.DataFrame(
            {
                "validation": study.studied.validation,
                "noise_on": np.repeat(KINDS, len(study.log2_levels)),
                "log2_D": np.tile(study.log2_levels, len(KINDS)),
                "mean": study.mean.ravel(),
                "minimum": study.least.ravel(),
                "maximum": study.most.ravel(),
            }
        )
        for study in studies
    )


def _precision_findings(study: PrecisionStudy, estimate: int) -> list[str]:
    if study.proven_bits is None:
        proof = f"{np.sum(study.row_bits == UNPROVEN)} rows are too near a tie for any proof"
    else:
        proof = f"{study.proven_bits} bits keep every label"
    median = int(np.median(study.row_bits))
    return [
        f"Observed on {len(study.row_bits):,} rows ({study.studied.validation}): no label changes "
        f"from {study.observed_bits} bits of precision on, with {study.exponent_bits} exponent "
        "bits. With only the parameters rounded, from "
        f"{study.parameters.safe_from(PRECISIONS)} bits on.",
        f"Proven: {proof}; the median row needs {median}. Anguita's bound estimates {estimate}.",
        f"Use {study.narrowest_format}, the narrowest named format that changed no label; in "
        f"custom hardware, {study.observed_bits} + {study.exponent_bits} bits. New rows that lie "
        "nearer the boundary than these can still change.",
    ]


def precision_report(study: PrecisionStudy, noise: Perturbation) -> StudyReport:
    """The bits observed, proven and estimated. `noise` is of the size of each rounding."""
    exponent = weight_exponent(study.studied)
    estimate = estimated_bits(study.studied, exponent)
    return StudyReport(
        title="Precision",
        findings=_precision_findings(study, estimate),
        figures=[
            Plot(
                "Every operation rounded. Errors can cancel; changed labels cannot.",
                changes_plot(study, exponent),
            ),
            Plot(
                "Rounding and noise on the parameters, against full rounding.",
                sources_plot(study, noise, exponent),
            ),
        ],
        tables={
            "formats": pd.DataFrame(
                {"format": list(NAMED_FORMATS), "changed_labels": study.named.changed}
            ),
            "exponents": pd.DataFrame(
                {"exponent_bits": EXPONENT_BITS, "changed_labels": study.exponents.changed}
            ),
            "precision": precision_table(study),
            "perturbation": perturbation_table([noise]),
        },
        values={
            "rows": len(study.row_bits),
            "validation": study.studied.validation,
            "observed_bits": study.observed_bits,
            "exponent_bits": study.exponent_bits,
            "proven_bits": study.proven_bits,
            "estimated_bits": estimate,
            "narrowest_format": study.narrowest_format,
        },
    )


def onset(study: Perturbation) -> int | None:
    """The least log2 D at which noise on all parameters moves the mean error by ONSET, if any."""
    levels = study.log2_levels[np.abs(study.mean[ALL_PARAMETERS]) >= ONSET]
    return int(levels[0]) if len(levels) else None


def _onset_sentence(study: Perturbation) -> str:
    studied = study.studied
    level = onset(study)
    shows = "at no level" if level is None else f"from D = 2^{level}"
    bound = math.log2(studied.anguita_bound)
    bits = estimated_bits(studied, weight_exponent(studied))
    return (
        f"{studied.validation.capitalize()}, {study.trials:,} trials: the mean error moves by "
        f"{ONSET} point {shows}. Anguita's bound is D = 2^{bound:.1f}, or {bits} bits for a "
        f"largest weight of {studied.largest_weight:.3g}. That is an estimate, not a guarantee."
    )


def _most_harmful_kind(study: Perturbation) -> str:
    harm = np.abs(study.mean).sum(axis=1)
    harm[ALL_PARAMETERS] = -np.inf
    return KINDS[int(harm.argmax())]


def _bounds_table(studies: Sequence[Perturbation]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "validation": study.studied.validation,
            "log2_D_equation_4": math.log2(study.studied.anguita_full_bound),
            "log2_D_equation_5": math.log2(study.studied.anguita_bound),
            "estimated_bits": estimated_bits(study.studied, weight_exponent(study.studied)),
        }
        for study in studies
    )


def perturbation_report(studies: Sequence[Perturbation]) -> StudyReport:
    """Where noise starts to show in each validation, and in the first, which kind harms most."""
    first = studies[0]
    advice = (
        f"Noise on the {_most_harmful_kind(first)} does the most harm, so spend bits there first."
    )
    return StudyReport(
        title="Perturbation",
        findings=[*map(_onset_sentence, studies), advice],
        figures=[
            Plot(
                "Uniform noise in [-D, D] on weights, kernel values and bias.", spread_plot(studies)
            ),
            Plot(f"Each kind of noise alone ({first.studied.validation}).", kinds_plot(first)),
        ],
        tables={"bounds": _bounds_table(studies), "perturbation": perturbation_table(studies)},
        values={"rows": len(first.studied.truth), "trials": first.trials},
    )
