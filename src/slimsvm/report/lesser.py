"""The precision paper's figures, with its stated results beside ours."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from slimsvm.report.precision import onset, perturbation_table, precision_table
from slimsvm.report.precision_plots import changes_plot, kinds_plot, sources_plot, spread_plot
from slimsvm.report.study import Plot, StudyReport
from slimsvm.studies.papers import lesser
from slimsvm.studies.perturbation import Perturbation
from slimsvm.studies.precision import PrecisionStudy


class _SideBySide(NamedTuple):
    figure: str
    ours: str
    paper: str


def _compare_precision(name: str, study: PrecisionStudy) -> list[_SideBySide]:
    accuracy = np.mean(study.studied.classes == study.studied.truth)
    return [
        _SideBySide(
            f"{name}: accuracy", ours=f"{accuracy:.1%}", paper=f"{lesser.STATED_ACCURACY[name]:.0%}"
        ),
        _SideBySide(
            f"{name}: bits from which on no label changes",
            ours=str(study.observed_bits),
            paper=f"at most {lesser.STATED_BITS}",
        ),
        _SideBySide(
            f"{name}: bits proven for every row", ours=str(study.proven_bits), paper="left open"
        ),
    ]


def _compare_sonar_noise(noise: Perturbation) -> list[_SideBySide]:
    validation = noise.studied.validation
    return [
        _SideBySide(
            f"sonar, {validation}: log2 of Anguita's bound",
            ours=f"{math.log2(noise.studied.anguita_bound):.2f}",
            paper=str(lesser.STATED_LOG2_BOUNDS[validation]),
        ),
        _SideBySide(
            f"sonar, {validation}: log2 D that costs a point",
            ours=str(onset(noise)),
            paper=f"about {lesser.STATED_ONSET}",
        ),
    ]


def reproduction_report(result: lesser.Reproduction) -> StudyReport:
    """Figures 1 to 3 redrawn, and a finding for each number that the paper states."""
    sonar = result.perturbation["sonar"]
    both_of_sonar = [sonar, result.two_fold]
    figures = [
        Plot("Figure 1a: sonar under noise on all parameters.", spread_plot(both_of_sonar)),
        Plot("Figure 1b: sonar under each kind of noise alone.", kinds_plot(sonar)),
    ]
    tables = {}
    compared = []
    for name, study in result.precision.items():
        noise = result.perturbation[name]
        figures += [
            Plot(f"Figure 2: {name} in reduced precision.", changes_plot(study, lesser.EXPONENT)),
            Plot(
                f"Figure 3: {name}, noise against rounding.",
                sources_plot(study, noise, lesser.EXPONENT),
            ),
        ]
        tables[f"{name}-precision"] = precision_table(study)
        tables[f"{name}-perturbation"] = perturbation_table(
            both_of_sonar if noise is sonar else [noise]
        )
        compared += _compare_precision(name, study)
    for noise in both_of_sonar:
        compared += _compare_sonar_noise(noise)
    return StudyReport(
        title="Lesser, Mücke and Gansterer (2011), redone",
        findings=[f"{each.figure}: {each.ours} (paper: {each.paper})" for each in compared],
        figures=figures,
        tables={"comparison": pd.DataFrame(compared), **tables},
        values={"trials": sonar.trials},
    )
