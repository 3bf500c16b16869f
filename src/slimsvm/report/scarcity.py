"""Learning curves in words, figures and tables."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from slimsvm.report.drawing import BLUE, GREY, ORANGE, RED, address, count_ticks, log_axes
from slimsvm.report.study import StudyReport
from slimsvm.stats.power_law import CONFIDENCE, FAR, Estimate, PowerLaw
from slimsvm.studies.scarcity import Curve, ScarcityStudy

WORTHWHILE = 0.005
"""The least gain in accuracy for which twice the data is said to help."""
_INTERVAL = f"{CONFIDENCE:.0%} interval"


def _percent(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({_INTERVAL} {estimate.low:.1%} to {estimate.high:.1%})"


def curve_plot(study: ScarcityStudy) -> str:
    figure, axes = log_axes("training rows", "test error (%)")
    curve, law = study.curve, study.law
    sizes = np.geomspace(curve.sizes[0], 8 * law.largest, 40)
    middle, low, high = 100 * np.array([[*asdict(law.error_at(n)).values()] for n in sizes]).T
    axes.plot(curve.sizes, 100 * curve.errors, ".", color=GREY, ms=3, alpha=0.5)
    axes.fill_between(sizes, low, high, color=BLUE, alpha=0.15, lw=0, label=_INTERVAL)
    axes.plot(sizes, middle, color=BLUE, label="fitted law")
    axes.plot(curve.sizes, 100 * curve.means, "o", color=BLUE, ms=5, label="mean")
    axes.axhline(100 * study.target, color=ORANGE, lw=1, ls="--", label="target")
    if study.bayes_error:
        axes.axhline(100 * study.bayes_error, color=RED, lw=1, label="Bayes error")
    axes.set_ylim(0, 100 * min(curve.errors.max(), 1.6 * curve.means.max()) + 0.5)
    count_ticks(axes)
    axes.legend(loc="upper right", fontsize=8)
    return address(figure)


def spread_plot(curve: Curve) -> str:
    figure, axes = log_axes("training rows", "standard deviation of test error (points)")
    sampling = np.sqrt(curve.means * (1 - curve.means) / curve.test_rows)
    axes.plot(curve.sizes, 100 * curve.spreads, "o-", color=BLUE, label="among repeats")
    axes.plot(curve.sizes, 100 * sampling, "--", color=GREY, label="from the test rows' luck alone")
    axes.set_ylim(0)
    count_ticks(axes)
    axes.legend(loc="upper right", fontsize=8)
    return address(figure)


def more_data_summary(curve: Curve | None, rows: int) -> dict[str, Any]:
    """Whether twice a design's training rows would help."""
    if curve is None:
        return {"gain": None, "finding": "There are too few rows to measure what more would gain."}
    gain = curve.law().gain(rows, 2 * rows)
    verdict = "More data may help"
    if gain.low >= WORTHWHILE or gain.high < WORTHWHILE:
        verdict = f"More data would help{'' if gain.low >= WORTHWHILE else ' little'}"
    points = [100 * each for each in asdict(gain).values()]
    finding = (
        "{}: twice the rows would give the reference SVM about {:.1f} points ({} {:.1f} to {:.1f})."
    )
    return {"gain": points, "finding": finding.format(verdict, points[0], _INTERVAL, *points[1:])}


def _need(study: ScarcityStudy) -> str:
    needed, goal = study.rows_needed, f"An error of {study.target:.2%}"
    if study.bayes_error and study.target <= study.bayes_error:
        return f"{goal} is out of reach: it is below the Bayes error."
    if math.isinf(needed.low):
        return (
            f"{goal} is out of reach: not even {FAR * study.law.largest:,} rows would give it. "
            "Look for better features or cleaner labels."
        )
    if math.isinf(needed.value):
        return (
            f"{goal} is probably out of reach, and needs at least {needed.low:,.0f} training rows."
        )
    most = (
        "no limit, as it may be out of reach" if math.isinf(needed.high) else f"{needed.high:,.0f}"
    )
    interval = f"{_INTERVAL} {needed.low:,.0f} to {most}"
    return f"{goal} needs about {needed.value:,.0f} training rows ({interval})."


def _law_sentence(law: PowerLaw, curve: Curve) -> str:
    return (
        f"The error falls as rows^-{np.median(law.rate):.2f} towards a floor of "
        f"{_percent(Estimate.of(law.floor))}. Its spread is {100 * curve.spreads[-1]:.1f} points "
        f"there, and goes as rows^{-curve.spread_rate:.2f}."
    )


def scarcity_report(study: ScarcityStudy) -> StudyReport:
    curve, law, check = study.curve, study.law, study.check
    twice, last = law.error_at(2 * law.largest), curve.means[-1]
    findings = [
        _need(study),
        f"With {law.largest:,} training rows the error is {last:.1%}. With {2 * law.largest:,}, "
        f"expect {_percent(twice)}.",
        _law_sentence(law, curve),
    ]
    if check:
        held = "inside" if check.low <= last <= check.high else "outside, so trust the law less"
        findings.append(
            f"Check: fitted to sizes up to half the largest, the law foretold {_percent(check)}. "
            f"The measured {last:.1%} lies {held}."
        )
    if study.bayes_error:
        findings.append(f"The Bayes error, which the fit was not told, is {study.bayes_error:.2%}.")
    figures = [
        ("Small dots are single trainings, each tuned on its own rows.", curve_plot(study)),
        (f"Each repeat is tested on about {curve.test_rows:,} rows.", spread_plot(curve)),
    ]
    forecast = [
        {"rows": law.largest * 2**n} | asdict(law.error_at(law.largest * 2**n)) for n in range(7)
    ]
    tables = {
        "curve": pd.DataFrame(
            {"rows": curve.sizes, "mean_error": curve.means, "spread": curve.spreads}
        ),
        "forecast": pd.DataFrame(forecast).rename(columns={"value": "error"}),
    }
    values = {
        "target_error": study.target,
        "rows_needed": asdict(study.rows_needed),
        "out_of_reach": math.isinf(study.rows_needed.low),
        "error_at_twice": asdict(twice),
        "check": check and asdict(check) | {"measured": last},
        "bayes_error": study.bayes_error,
    }
    return StudyReport("Scarcity", findings, figures, tables, values)
