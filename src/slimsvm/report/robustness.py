"""A finished model's decline with noise, in words, figures and a table."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from slimsvm.report.drawing import BAND_OPACITY, BLUE, GRID_OPACITY, ORANGE, address, new_axes
from slimsvm.report.study import Plot, StudyReport
from slimsvm.report.tolerance import AXES, NAMES, loss_records, tolerance_sentence, tolerated_levels
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.robustness import Decline, Robustness


def decline_plot(study: Robustness, decline: Decline, measured: str = "accuracy") -> str:
    """The accuracy at each level of one source. `measured` names it on the axis."""
    figure, axes = new_axes(AXES[decline.source], f"{measured} (%)")
    clean = 100 * study.accuracy
    places = np.arange(len(decline.losses))
    losses = np.array([(loss.points, loss.low, loss.high) for loss in decline.losses])
    middle, high, low = np.clip(clean - losses.T, 0, 100)  # the low loss leaves the high accuracy
    axes.fill_between(
        places, low, high, color=BLUE, alpha=BAND_OPACITY, lw=0, label="95% interval of the loss"
    )
    axes.plot(places, middle, "o-", color=BLUE, ms=4)
    axes.axhline(
        clean - study.margin,
        color=ORANGE,
        lw=1,
        ls="--",
        label=f"a loss of {study.margin:g} points",
    )
    axes.set_xticks(places, [f"{level:g}" for level in decline.source.levels])
    axes.grid(alpha=GRID_OPACITY)
    axes.legend(loc="lower left")
    return address(figure)


def _answers(study: Robustness) -> dict[str, Any]:
    tolerances = {each.source: each.tolerance(study.margin) for each in study.declines}
    return {**tolerated_levels(tolerances), "margin": study.margin}


def _tolerance_sentences(study: Robustness) -> list[str]:
    return [
        tolerance_sentence(decline.source, decline.tolerance(study.margin), study.margin)
        for decline in study.declines
    ]


def _level_records(study: Robustness) -> list[dict[str, Any]]:
    return [
        record | {"accuracy": study.accuracy - record["loss_points"] / 100}
        for decline in study.declines
        for record in loss_records(decline.source, decline.losses, study.margin)
    ]


def robustness_summary(study: Robustness) -> dict[str, Any]:
    """For a design's summary: the tolerated levels, `margin`, `findings`, and all `levels`."""
    return {
        **_answers(study),
        "findings": _tolerance_sentences(study),
        "levels": _level_records(study),
    }


def robustness_report(study: Robustness) -> StudyReport:
    """A finding and a plot for each source, and what a given sensor costs as it is."""
    findings = _tolerance_sentences(study)
    for decline in study.declines:
        if decline.source is NoiseSource.SENSOR:
            loss = decline.losses[decline.source.levels.index(1)]
            findings.append(
                f"As given, it costs {loss.points:.1f} points (95% interval {loss.low:.1f} to "
                f"{loss.high:.1f}): {loss.verdict(study.margin)}."
            )
    findings.append(
        f"Without added noise, the model is right on {study.accuracy:.1%} of these {study.rows:,} "
        "rows. If it was trained on them, that flatters it, and so may the tolerances."
    )
    return StudyReport(
        title="A model's tolerance of noise",
        findings=findings,
        figures=[
            Plot(f"{NAMES[decline.source]}.", decline_plot(study, decline))
            for decline in study.declines
        ],
        tables={"losses": pd.DataFrame(_level_records(study))},
        values=_answers(study),
    )
