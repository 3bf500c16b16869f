"""The pictures of a design's confidence and novelty."""

from __future__ import annotations

import numpy as np

from slimsvm.evidence.answers import CONFIDENCE_BINS, ConfidenceEvidence
from slimsvm.evidence.assessment import Evidence
from slimsvm.model.confidence import CERTAIN
from slimsvm.model.novelty import MOST_NOVELTY, NOVELTY_THRESHOLD
from slimsvm.report.drawing import (
    BLUE,
    GREY,
    GRID_OPACITY,
    ORANGE,
    RED,
    WIDTH,
    address,
    count_ticks,
    log_axes,
    new_axes,
)

LABEL_SPACING = 17
"""In per cent of the answers, between two labelled points."""
NOVELTY_BINS = 50
LEAST_SHOWN_NOVELTY = 50


def reliability_plot(evidence: ConfidenceEvidence) -> str:
    """Accuracy against confidence, in ten bins, with one standard error."""
    figure, axes = new_axes("confidence", "answers that were right (%)")
    levels = np.array(evidence.confidences)
    bins = np.minimum(levels * CONFIDENCE_BINS // CERTAIN, CONFIDENCE_BINS - 1)
    rows = np.bincount(bins, evidence.rows)
    filled = rows > 0
    rows = rows[filled]
    stated = np.bincount(bins, levels * evidence.rows)[filled] / rows
    found = 100 * np.bincount(bins, evidence.right)[filled] / rows
    errors = np.sqrt(stated * (100 - stated) / rows)
    start = min(stated.min(), found.min()) - 5
    axes.plot([start, 100], [start, 100], color=GREY, lw=1, ls="--", label="as stated")
    axes.vlines(
        stated,
        stated - errors,
        np.minimum(stated + errors, 100),
        color=GREY,
        alpha=0.4,
        lw=5,
        label="chance, one standard error",
    )
    axes.scatter(
        stated,
        found,
        s=15 + 150 * np.sqrt(rows / rows.sum()),
        color=BLUE,
        zorder=3,
        label="test answers",
    )
    axes.grid(alpha=GRID_OPACITY)
    axes.legend(loc="upper left")
    return address(figure)


def kept_plot(evidence: ConfidenceEvidence) -> str:
    """Accuracy against the share of the answers that reach each confidence."""
    figure, axes = new_axes("answers kept (%)", "accuracy of those (%)")
    rows = np.cumsum(evidence.rows[::-1])
    kept = 100 * rows / rows[-1]
    accuracy = 100 * np.cumsum(evidence.right[::-1]) / rows
    axes.plot(kept, accuracy, "o-", color=BLUE, ms=4)
    last_labelled = -np.inf
    for level, x, y in zip(evidence.confidences[::-1], kept, accuracy, strict=True):
        if x >= last_labelled + LABEL_SPACING:
            axes.annotate(
                f"\u2265 {level}", (x, y), (-4, -14), textcoords="offset points", ha="right"
            )
            last_labelled = x
    axes.margins(0.2, 0.12)  # room for the labels
    axes.grid(alpha=GRID_OPACITY)
    return address(figure)


def novelty_plot(evidence: Evidence) -> str:
    """The novelties of the test rows, about the threshold."""
    selection, test = evidence.selection, evidence.test
    figure, axes = log_axes("novelty", "share of the kind (%)", width=2 * WIDTH)
    novelty = evidence.findings.outcomes.answers.novelty.clip(min=LEAST_SHOWN_NOVELTY)
    edges = np.geomspace(
        novelty.min(),
        min(max(novelty.max(), 2 * NOVELTY_THRESHOLD), MOST_NOVELTY) + 1,
        NOVELTY_BINS,
    )
    kinds = [(novelty, BLUE, "known classes")]
    if selection.request.anomaly:
        kinds = [(novelty[test.y == 0], BLUE, "normal"), (novelty[test.y == 1], RED, "anomalies")]
    for values, colour, label in kinds:
        if len(values):
            shares = np.full(len(values), 100 / len(values))
            axes.hist(values, edges.tolist(), weights=shares, color=colour, alpha=0.55, label=label)
    axes.axvline(NOVELTY_THRESHOLD, color=ORANGE, lw=1.5, ls="--", label="the threshold")
    axes.margins(y=0.3)  # room for the legend
    count_ticks(axes)
    axes.legend(loc="upper left")
    return address(figure)
