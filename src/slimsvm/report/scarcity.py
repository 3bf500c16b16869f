"""Learning curves in words, figures and tables."""

from __future__ import annotations

import math
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import pandas as pd

from slimsvm.report.drawing import (
    BAND_OPACITY,
    BLUE,
    GREY,
    ORANGE,
    RED,
    address,
    count_ticks,
    log_axes,
)
from slimsvm.report.study import Plot, StudyReport
from slimsvm.stats.power_law import CONFIDENCE, FAR, Estimate, PowerLaw
from slimsvm.studies.scarcity import Curve, ScarcityStudy

WORTHWHILE = 0.005
"""The least gain in accuracy for which twice the data is said to help."""
FORECAST_DOUBLINGS = 6
"""The table goes so far past the largest size."""
_PLOTTED_TIMES = 8
"""The law is drawn up to so many times the largest size."""
_TALLEST_SHOWN = 1.6
"""Times the largest mean. A single training that did worse falls off the plot."""
_INTERVAL = f"{CONFIDENCE:.0%} interval"


def _percent(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({_INTERVAL} {estimate.low:.1%} to {estimate.high:.1%})"


def curve_plot(study: ScarcityStudy) -> str:
    """The measured errors against the training rows, and the law carried on past them."""
    figure, axes = log_axes("training rows", "test error (%)")
    curve = study.curve
    sizes = np.geomspace(curve.sizes[0], _PLOTTED_TIMES * study.law.largest, num=40)
    middle, low, high = 100 * np.array([astuple(study.law.error_at(rows)) for rows in sizes]).T
    axes.plot(curve.sizes, 100 * curve.errors, ".", color=GREY, ms=3, alpha=0.5)
    axes.fill_between(sizes, low, high, color=BLUE, alpha=BAND_OPACITY, lw=0, label=_INTERVAL)
    axes.plot(sizes, middle, color=BLUE, label="fitted law")
    axes.plot(curve.sizes, 100 * curve.means, "o", color=BLUE, ms=5, label="mean")
    axes.axhline(100 * study.target, color=ORANGE, lw=1, ls="--", label="target")
    if study.bayes_error:
        axes.axhline(100 * study.bayes_error, color=RED, lw=1, label="Bayes error")
    tallest = min(curve.errors.max(), _TALLEST_SHOWN * curve.means.max())
    axes.set_ylim(0, 100 * tallest + 0.5)
    count_ticks(axes)
    axes.legend(loc="upper right", fontsize=8)
    return address(figure)


def spread_plot(curve: Curve) -> str:
    """How much the repeats differ at each size, beside what their test rows alone explain."""
    figure, axes = log_axes("training rows", "standard deviation of test error (points)")
    sampling = np.sqrt(curve.means * (1 - curve.means) / curve.test_rows)
    axes.plot(curve.sizes, 100 * curve.spreads, "o-", color=BLUE, label="among repeats")
    axes.plot(curve.sizes, 100 * sampling, "--", color=GREY, label="from the test rows' luck alone")
    axes.set_ylim(0)
    count_ticks(axes)
    axes.legend(loc="upper right", fontsize=8)
    return address(figure)


def more_data_summary(curve: Curve | None, rows: int) -> dict[str, Any]:
    """Whether twice a design's training `rows` would help.

    `finding` says so in words. `gain` is [median, low, high] in points, or None without a curve.
    """
    if curve is None:
        return {"gain": None, "finding": "There are too few rows to measure what more would gain."}
    gain = curve.law().gain(rows, 2 * rows)
    if gain.low >= WORTHWHILE:
        verdict = "More data would help"
    elif gain.high < WORTHWHILE:
        verdict = "More data would help little"
    else:
        verdict = "More data may help"
    points, low, high = (100 * share for share in astuple(gain))
    finding = (
        f"{verdict}: twice the rows would give the reference SVM about {points:.1f} points "
        f"({_INTERVAL} {low:.1f} to {high:.1f})."
    )
    return {"gain": [points, low, high], "finding": finding}


def _rows_needed_sentence(study: ScarcityStudy) -> str:
    needed = study.rows_needed
    goal = f"An error of {study.target:.2%}"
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
    most = f"{needed.high:,.0f}"
    if math.isinf(needed.high):
        most = "no limit, as it may be out of reach"
    interval = f"{_INTERVAL} {needed.low:,.0f} to {most}"
    return f"{goal} needs about {needed.value:,.0f} training rows ({interval})."


def _law_sentence(law: PowerLaw, curve: Curve) -> str:
    return (
        f"The error falls as rows^-{np.median(law.rate):.2f} towards a floor of "
        f"{_percent(Estimate.of(law.floor))}. Its spread is {100 * curve.spreads[-1]:.1f} points "
        f"there, and goes as rows^{-curve.spread_rate:.2f}."
    )


def _check_sentence(foretold: Estimate, measured: float) -> str:
    inside = foretold.low <= measured <= foretold.high
    where = "inside" if inside else "outside, so trust the law less"
    return (
        f"Check: fitted to sizes up to half the largest, the law foretold {_percent(foretold)}. "
        f"The measured {measured:.1%} lies {where}."
    )


def _forecast_table(law: PowerLaw) -> pd.DataFrame:
    records = []
    for doublings in range(FORECAST_DOUBLINGS + 1):
        rows = law.largest * 2**doublings
        error = law.error_at(rows)
        records.append({"rows": rows, "error": error.value, "low": error.low, "high": error.high})
    return pd.DataFrame(records)


def scarcity_report(study: ScarcityStudy) -> StudyReport:
    """The rows that the target needs, the fitted law, and how well that foretold a known size."""
    curve = study.curve
    law = study.law
    last_error = curve.means[-1]
    at_twice = law.error_at(2 * law.largest)
    findings = [
        _rows_needed_sentence(study),
        f"With {law.largest:,} training rows the error is {last_error:.1%}. "
        f"With {2 * law.largest:,}, expect {_percent(at_twice)}.",
        _law_sentence(law, curve),
    ]
    check = None
    if study.check:
        findings.append(_check_sentence(study.check, last_error))
        check = {**asdict(study.check), "measured": last_error}
    if study.bayes_error:
        findings.append(f"The Bayes error, which the fit was not told, is {study.bayes_error:.2%}.")
    return StudyReport(
        title="Scarcity",
        findings=findings,
        figures=[
            Plot("Small dots are single trainings, each tuned on its own rows.", curve_plot(study)),
            Plot(f"Each repeat is tested on about {curve.test_rows:,} rows.", spread_plot(curve)),
        ],
        tables={
            "curve": pd.DataFrame(
                {"rows": curve.sizes, "mean_error": curve.means, "spread": curve.spreads}
            ),
            "forecast": _forecast_table(law),
        },
        values={
            "target_error": study.target,
            "rows_needed": asdict(study.rows_needed),
            "out_of_reach": math.isinf(study.rows_needed.low),
            "error_at_twice": asdict(at_twice),
            "check": check,
            "bayes_error": study.bayes_error,
        },
    )
