"""A design's report.html."""

from __future__ import annotations

from dataclasses import replace
from html import escape
from typing import Any

import numpy as np

from slimsvm.designer.candidates import Kind
from slimsvm.designer.choice import Candidate
from slimsvm.designer.selection import Selection
from slimsvm.errors import option
from slimsvm.evidence.assessment import Evidence
from slimsvm.evidence.recordings import RecordingEvidence
from slimsvm.report.answers import kept_plot, novelty_plot, reliability_plot
from slimsvm.report.drawing import BLUE, GREY, ORANGE, RED, address, count_ticks, log_axes, mark
from slimsvm.report.landscape import landscape_plot, pareto_plot
from slimsvm.report.lines import design_lines
from slimsvm.report.page import render_page
from slimsvm.report.recordings import signals_plot, timeline_plot, windows_plot
from slimsvm.report.robustness import decline_plot
from slimsvm.report.summary import Summary
from slimsvm.targets.names import identifiers

_MARKERS = {
    Kind.SHRUNK: ("o", BLUE, "shrunken models"),
    Kind.PROJECTED: ("^", BLUE, "with a projection"),
    Kind.GRID: ("s", GREY, "SVMs from the grid"),
    Kind.REFERENCE: ("D", ORANGE, "reference SVM in integers"),
}


def candidates_plot(evidence: Evidence) -> str:
    """Validated accuracy against size for every candidate, as a data address."""
    selection, candidates = evidence.selection, evidence.candidates
    chosen = selection.chosen
    size = f"flash on the {selection.request.target}" if chosen.cost.flash_bytes else "tables"
    merit = "AUC against made-up anomalies" if selection.request.anomaly else "validated accuracy"
    figure, axes = log_axes(f"{size} (bytes)", f"{merit} (%)", width=10.4)
    level = 100 * selection.validated_accuracy

    def plot_counts(some: list[Candidate], marker: str, **style: Any) -> None:
        if some:
            accuracies = [level - each.counted_loss for each in some]
            axes.plot([each.cost.size for each in some], accuracies, marker, **style)

    for kind, (marker, colour, label) in _MARKERS.items():
        of_kind = [each for each in candidates if each.kind is kind]
        plot_counts(of_kind, marker, color=colour, alpha=0.7, label=label)
    curve = [(each.cost.size, level - each.loss) for each in candidates if each.kind is Kind.SHRUNK]
    axes.plot(*np.array(curve).T, color=BLUE, lw=1, label="steadied estimate")
    vetoed = [each for each in candidates if each.veto]
    plot_counts(vetoed, "x", color="k", label="gives up a class or a recall")
    axes.axhline(level, color=ORANGE, lw=1, ls="--")
    mark(axes, chosen.cost.size, level - chosen.loss, "*", RED, "the choice")
    count_ticks(axes)
    axes.legend(loc="lower right")
    return address(figure)


def _grid_plots(selection: Selection) -> list[str]:
    search = selection.search
    if search is None:
        return []
    marks = [(search.best, "reference SVM")]
    error = search.best.error + selection.chosen.loss / 100
    choice = replace(search.best, vectors=len(selection.model.vectors), error=error)
    return [
        landscape_plot(search.landscape, marks),
        pareto_plot(search.landscape, [*marks, (choice, "the choice")]),
    ]


def _recording_plots(recordings: RecordingEvidence, summary: Summary) -> dict[str, str | None]:
    trials = recordings.selection.trials
    return {
        "signals": signals_plot(recordings),
        "timeline": timeline_plot(recordings),
        "windows": windows_plot(trials, summary.window or 1) if len(trials) > 1 else None,
    }


def design_page(
    evidence: Evidence, summary: Summary, recordings: RecordingEvidence | None = None
) -> str:
    """The text of report.html."""
    measured = "accuracy" if evidence.held_out else "agreement"
    if summary.anomaly:
        measured = "taken for normal"
    robustness, confidence = evidence.robustness, summary.confidence
    first_used = evidence.selection.on_chip.encoder.features[0]
    return render_page(
        "design.html.jinja",
        summary.name,
        **summary,
        held_out=evidence.held_out,
        test_option=option("test"),
        recording_plots=recordings and _recording_plots(recordings, summary),
        candidates_plot=candidates_plot(evidence),
        confidence_plots=confidence and [reliability_plot(confidence), kept_plot(confidence)],
        novelty_plot=summary.novelty and novelty_plot(evidence),
        grid_plots=_grid_plots(evidence.selection),
        noise_plots=[decline_plot(robustness, each, measured) for each in robustness.declines],
        first_reading=identifiers(summary.feature_names)[first_used],
    )


def notebook_view(evidence: Evidence, summary: Summary) -> str:
    """What the command prints, and the plot of the candidates, as a piece of HTML."""
    rows = "".join(
        f'<tr><th style="text-align: left">{escape(heading)}</th>'
        f'<td style="text-align: left">{escape(text)}</td></tr>'
        for heading, text in design_lines(summary)
    )
    plot = f'<img src="{candidates_plot(evidence)}" alt="Accuracy against size" width="720">'
    return f"<table>{rows}</table>{plot}"
