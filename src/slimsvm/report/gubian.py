"""The uncertainty paper's figures, with the honest ones beside them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from slimsvm.report.landscape import cells_table, landscape_plot
from slimsvm.report.noise import main_findings, noise_tables, sweep_plot, variance_sentence
from slimsvm.report.study import Plot, StudyReport
from slimsvm.report.tolerance import NAMES
from slimsvm.studies.noise import NoiseStudy, NoiseSweep
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.noise_trials import CAPS, UNCAPPED
from slimsvm.studies.papers.gubian import UncertaintyReproduction

CHOICES = (
    "Our choices, where the paper is silent: C starts at 0.01 and gamma at 0.00001; the levels are "
    "those on the axes; noise is in training and test rows; glass is float-processed against all "
    "other; test rows are weighted to the data's own mix of classes. "
    "On the left the test rows select the cell, which is how we read the paper. On the "
    "right, five-fold cross-validation on the training rows does."
)
PANELS = {
    "a": ("ionosphere", NoiseSource.GAUSSIAN),
    "b": ("ionosphere", NoiseSource.ADC),
    "c": ("glass", NoiseSource.GAUSSIAN),
}
"""Of figure 2, by letter."""
_TWO_POINTS = 0.02
_HALF_CAP = CAPS.index(0.5)
_HEADROOM = 4
"""Points above a panel's largest error, for the legend."""


def _panel_finding(panel: str, sweep: NoiseSweep, *, peeking: bool) -> str:
    rows = "test" if peeking else "training"
    clean = sweep.peeking_errors[0] if peeking else sweep.errors[0]  # [cap, split]
    return (
        f"{panel}, selected on {rows} rows: the clean error is {clean[UNCAPPED].mean():.1%}, and "
        f"{clean[_HALF_CAP].mean():.1%} under a cap of 50%. "
        f"{variance_sentence(sweep, peeking=peeking)}"
    )


def _joined_tables(studies: dict[str, NoiseStudy]) -> dict[str, pd.DataFrame]:
    """Each kind of table for all data sets, with a first column that names the set."""
    by_data = {name: noise_tables(study, peeking=True) for name, study in studies.items()}
    tables = {}
    for kind in by_data["glass"]:
        parts = {name: own[kind] for name, own in by_data.items()}
        tables[kind] = pd.concat(parts, names=["data"]).reset_index("data")
    return tables


def uncertainty_report(result: UncertaintyReproduction) -> StudyReport:
    """Figures 1 and 2, each with cells selected on the test rows and on the training rows."""
    whole = result.landscape.whole
    validated = result.landscape.validated.with_vectors_of(whole)
    best = whole.least_error()
    small = whole.fewest_vectors(best.error + _TWO_POINTS)
    findings = [
        CHOICES,
        f"Figure 1: the least test error, {best.error:.1%}, takes {best.vectors:.0f} vectors. "
        f"Within two points of it, {small.vectors:.0f} do.",
    ]
    figures = [
        Plot("Figure 1: ionosphere, on the test rows.", landscape_plot(whole, [], measured="test")),
        Plot("The same, by cross-validation on the training rows.", landscape_plot(validated, [])),
    ]

    studies = {"ionosphere": result.ionosphere, "glass": result.glass}
    for letter, (name, source) in PANELS.items():
        sweep = studies[name].sweep(source, in_training=True)
        assert sweep
        title = f"{NAMES[source]} on {name}"
        top = 100 * float(np.nanmax(sweep.errors)) + _HEADROOM
        figures += [
            Plot(f"Figure 2{letter}: {title}.", sweep_plot(sweep, sweep.peeking_errors, top)),
            Plot("The same, selected on training rows.", sweep_plot(sweep, sweep.errors, top)),
        ]
        panel = f"Figure 2{letter} ({title})"
        findings.append(_panel_finding(panel, sweep, peeking=True))
        findings.append(_panel_finding(panel, sweep, peeking=False))
    for name, study in studies.items():
        findings += [f"{name.capitalize()}. {finding}" for finding in main_findings(study)]

    tables = _joined_tables(studies)
    tables["cells"] = cells_table(whole).assign(validated_error=validated.error_rate.ravel())
    return StudyReport(
        title="Data uncertainty (Gubian, Boni and Petri)",
        findings=findings,
        figures=figures,
        tables=tables,
        values={},
    )
