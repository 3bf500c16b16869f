"""The uncertainty paper's figures, with the honest ones beside them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from slimsvm.report.landscape import cells_table, landscape_plot
from slimsvm.report.noise import noise_findings, noise_tables, sweep_plot, variance_sentence
from slimsvm.report.study import StudyReport
from slimsvm.report.tolerance import NAMES
from slimsvm.studies.noise import CAPS
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.papers.gubian import UncertaintyReproduction

CHOICES = (
    "Our choices, where the paper is silent: C starts at 0.01 and gamma at 0.00001; the levels are "
    "those on the axes; noise is in training and test rows; glass is float-processed against all "
    "other; test rows are weighted to the data's own mix of classes. "
    "On the left the test rows select the cell, which is how we read the paper. On the "
    "right, five-fold cross-validation on the training rows does."
)


def uncertainty_report(result: UncertaintyReproduction) -> StudyReport:
    studies = {"ionosphere": result.ionosphere, "glass": result.glass}
    whole = result.landscape.whole
    validated = result.landscape.validated.with_vectors_of(whole)
    best = whole.least_error()
    small = whole.fewest_vectors(best.error + 0.02)
    findings = [
        CHOICES,
        f"Figure 1: the least test error, {best.error:.1%}, takes {best.vectors:.0f} vectors. "
        f"Within two points of it, {small.vectors:.0f} do.",
    ]
    figures = [
        ("Figure 1: ionosphere, on the test rows.", landscape_plot(whole, [], "test")),
        ("The same, by cross-validation on the training rows.", landscape_plot(validated, [])),
    ]
    panels = (
        ("ionosphere", NoiseSource.GAUSSIAN),
        ("ionosphere", NoiseSource.ADC),
        ("glass", NoiseSource.GAUSSIAN),
    )
    for letter, (name, source) in zip("abc", panels, strict=True):
        sweep = studies[name].sweep(source, in_training=True)
        assert sweep
        title, top = f"{NAMES[source]} on {name}", 100 * float(np.nanmax(sweep.errors)) + 4
        figures += [
            (f"Figure 2{letter}: {title}.", sweep_plot(sweep, sweep.peeking_errors, top)),
            ("The same, selected on training rows.", sweep_plot(sweep, sweep.errors, top)),
        ]
        half = CAPS.index(0.5)
        findings += [
            f"Figure 2{letter} ({title}), selected on {rows} rows: the clean error is "
            f"{errors[0, 0].mean():.1%}, and {errors[0, half].mean():.1%} under a cap of 50%. "
            + variance_sentence(sweep, peeking)
            for rows, errors, peeking in (
                ("test", sweep.peeking_errors, True),
                ("training", sweep.errors, False),
            )
        ]
    findings += [
        f"{name.capitalize()}. {finding}"
        for name, study in studies.items()
        for finding in noise_findings(study)[:-2]
    ]
    by_data = {name: noise_tables(study, peeking=True) for name, study in studies.items()}
    tables = {
        kind: pd.concat(
            {name: own[kind] for name, own in by_data.items()}, names=["data"]
        ).reset_index(0)
        for kind in by_data["glass"]
    }
    tables["cells"] = cells_table(whole).assign(validated_error=validated.error_rate.ravel())
    return StudyReport("Data uncertainty (Gubian, Boni and Petri)", findings, figures, tables, {})
