"""A finished model's decline with noise, in words, figures and a table."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from slimsvm.report.drawing import BLUE, ORANGE, address, new_axes
from slimsvm.report.study import StudyReport
from slimsvm.report.tolerance import AXES, NAMES, answers, loss_records, tolerance_sentence
from slimsvm.studies.noise_sources import NoiseSource
from slimsvm.studies.robustness import Decline, Robustness


def decline_plot(study: Robustness, decline: Decline, measured: str = "accuracy") -> str:
    figure, axes = new_axes(AXES[decline.source], f"{measured} (%)")
    clean, places = 100 * study.accuracy, np.arange(len(decline.losses))
    losses = np.array([(loss.points, loss.low, loss.high) for loss in decline.losses])
    middle, high, low = np.clip(clean - losses.T, 0, 100)
    axes.fill_between(
        places, low, high, color=BLUE, alpha=0.15, lw=0, label="95% interval of the loss"
    )
    axes.plot(places, middle, "o-", color=BLUE, ms=4)
    axes.axhline(clean - study.margin, color=ORANGE, lw=1, ls="--", label="the margin")
    axes.set_xticks(places, [f"{level:g}" for level in decline.source.levels])
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left")
    return address(figure)


def robustness_summary(study: Robustness) -> dict[str, Any]:
    tolerances = {each.source: each.tolerance(study.margin) for each in study.declines}
    return answers(tolerances) | {
        "margin": study.margin,
        "findings": [tolerance_sentence(*each, study.margin) for each in tolerances.items()],
        "levels": [
            record | {"accuracy": study.accuracy - record["loss_points"] / 100}
            for each in study.declines
            for record in loss_records(each.source, each.losses, study.margin)
        ],
    }


def robustness_report(study: Robustness) -> StudyReport:
    summary = robustness_summary(study)
    findings, levels = summary.pop("findings"), pd.DataFrame(summary.pop("levels"))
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
    figures = [(f"{NAMES[each.source]}.", decline_plot(study, each)) for each in study.declines]
    return StudyReport(
        "A model's tolerance of noise", findings, figures, {"losses": levels}, summary
    )
