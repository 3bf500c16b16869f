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
from slimsvm.report.study import StudyReport
from slimsvm.studies.papers import lesser
from slimsvm.studies.perturbation import Perturbation
from slimsvm.studies.precision import (
    EXPONENT_BITS,
    PRECISIONS,
    PrecisionStudy,
    estimated_bits,
    weight_exponent,
)

ONSET = 1
"""Points of mean deviation from which noise is said to show."""


def _precision_table(study: PrecisionStudy) -> pd.DataFrame:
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


def _perturbation_table(studies: Sequence[Perturbation]) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            {
                "validation": study.subject.validation,
                "noise_on": np.repeat(KINDS, len(study.log2_levels)),
                "log2_D": np.tile(study.log2_levels, len(KINDS)),
                "mean": study.mean.ravel(),
                "minimum": study.least.ravel(),
                "maximum": study.most.ravel(),
            }
        )
        for study in studies
    )


def precision_report(study: PrecisionStudy, noise: Perturbation) -> StudyReport:
    exponent, rows = weight_exponent(study.subject), len(study.row_bits)
    estimate, median = estimated_bits(study.subject, exponent), int(np.median(study.row_bits))
    proof = f"{study.proven_bits} bits keep every label"
    if study.proven_bits is None:
        proof = f"{np.sum(study.row_bits == UNPROVEN)} rows are too near a tie for any proof"
    findings = [
        f"Observed on {rows:,} rows ({study.subject.validation}): no label changes from "
        f"{study.observed_bits} bits of precision on, with {study.exponent_bits} exponent bits. "
        f"With only the parameters rounded, from {study.parameters.safe_from(PRECISIONS)} bits on.",
        f"Proven: {proof}; the median row needs {median}. Anguita's bound estimates {estimate}.",
        f"Use {study.narrowest_format}, the narrowest named format that changed no label; in "
        f"custom hardware, {study.observed_bits} + {study.exponent_bits} bits. New rows that lie "
        "nearer the boundary than these can still change.",
    ]
    return StudyReport(
        "Precision",
        findings,
        [
            (
                "Every operation rounded. Errors can cancel; changed labels cannot.",
                changes_plot(study, exponent),
            ),
            (
                "Rounding and noise on the parameters, against full rounding.",
                sources_plot(study, noise, exponent),
            ),
        ],
        {
            "formats": pd.DataFrame(
                {"format": list(NAMED_FORMATS), "changed_labels": study.named.changed}
            ),
            "exponents": pd.DataFrame(
                {"exponent_bits": EXPONENT_BITS, "changed_labels": study.exponents.changed}
            ),
            "precision": _precision_table(study),
            "perturbation": _perturbation_table([noise]),
        },
        {
            "rows": rows,
            "validation": study.subject.validation,
            "observed_bits": study.observed_bits,
            "exponent_bits": study.exponent_bits,
            "proven_bits": study.proven_bits,
            "estimated_bits": estimate,
            "narrowest_format": study.narrowest_format,
        },
    )


def _onset(study: Perturbation) -> int | None:
    return next((int(level) for level in study.log2_levels[np.abs(study.mean[0]) >= ONSET]), None)


def perturbation_report(studies: Sequence[Perturbation]) -> StudyReport:
    first, findings, bounds = studies[0], [], []
    for study in studies:
        subject, onset = study.subject, _onset(study)
        bits, bound = (
            estimated_bits(subject, weight_exponent(subject)),
            math.log2(subject.anguita_bound),
        )
        shows = "at no level" if onset is None else f"from D = 2^{onset}"
        findings.append(
            f"{subject.validation.capitalize()}, {study.trials:,} trials: the mean error moves by "
            f"{ONSET} point {shows}. Anguita's bound is D = 2^{bound:.1f}, or {bits} bits for a "
            f"largest weight of {subject.largest_weight:.3g}. That is an estimate, not a guarantee."
        )
        bounds.append((subject.validation, math.log2(subject.anguita_full_bound), bound, bits))
    worst = KINDS[1 + int(np.abs(first.mean[1:]).sum(axis=1).argmax())]
    findings.append(f"Noise on the {worst} does the most harm, so spend bits there first.")
    columns = ["validation", "log2_D_equation_4", "log2_D_equation_5", "estimated_bits"]
    return StudyReport(
        "Perturbation",
        findings,
        [
            ("Uniform noise in [-D, D] on weights, kernel values and bias.", spread_plot(studies)),
            (f"Each kind of noise alone ({first.subject.validation}).", kinds_plot(first)),
        ],
        {
            "bounds": pd.DataFrame(bounds, columns=columns),
            "perturbation": _perturbation_table(studies),
        },
        {"rows": len(first.subject.truth), "trials": first.trials},
    )


def reproduction_report(result: lesser.Reproduction) -> StudyReport:
    sonar = result.perturbation["sonar"]
    figures = [
        ("Figure 1a: sonar under noise on all parameters.", spread_plot([sonar, result.two_fold])),
        ("Figure 1b: sonar under each kind of noise alone.", kinds_plot(sonar)),
    ]
    tables, compared = {}, []
    for name, study in result.precision.items():
        subject, noise = study.subject, result.perturbation[name]
        figures.append(
            (f"Figure 2: {name} in reduced precision.", changes_plot(study, lesser.EXPONENT))
        )
        figures.append(
            (
                f"Figure 3: {name}, noise against rounding.",
                sources_plot(study, noise, lesser.EXPONENT),
            )
        )
        tables[f"{name}-precision"] = _precision_table(study)
        tables[f"{name}-perturbation"] = _perturbation_table(
            [noise, result.two_fold] if noise is sonar else [noise]
        )
        compared += [
            (
                f"{name}: accuracy",
                f"{np.mean(subject.classes == subject.truth):.1%}",
                f"{lesser.STATED_ACCURACY[name]:.0%}",
            ),
            (
                f"{name}: bits from which on no label changes",
                str(study.observed_bits),
                f"at most {lesser.STATED_BITS}",
            ),
            (f"{name}: bits proven for every row", str(study.proven_bits), "left open"),
        ]
    for noise in (sonar, result.two_fold):
        name, bound = noise.subject.validation, math.log2(noise.subject.anguita_bound)
        compared += [
            (
                f"sonar, {name}: log2 of Anguita's bound",
                f"{bound:.2f}",
                str(lesser.STATED_LOG2_BOUNDS[name]),
            ),
            (
                f"sonar, {name}: log2 D that costs a point",
                str(_onset(noise)),
                f"about {lesser.STATED_ONSET}",
            ),
        ]
    return StudyReport(
        "Lesser, Mücke and Gansterer (2011), redone",
        [f"{what}: {ours} (paper: {theirs})" for what, ours, theirs in compared],
        figures,
        {"comparison": pd.DataFrame(compared, columns=["figure", "ours", "paper"]), **tables},
        {"trials": sonar.trials},
    )
