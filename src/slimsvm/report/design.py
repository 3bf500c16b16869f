"""A design's report.html."""

from __future__ import annotations

from html import escape

from slimsvm.designer.selection import Selection
from slimsvm.errors import option
from slimsvm.evidence.assessment import Evidence
from slimsvm.evidence.samples import RecordingEvidence
from slimsvm.report.answers import kept_plot, novelty_plot, reliability_plot
from slimsvm.report.candidates import candidates_plot, teacher_name
from slimsvm.report.design_lines import design_lines, folds_advice, folds_sentence
from slimsvm.report.landscape import landscape_plot, pareto_plot
from slimsvm.report.page import render_page
from slimsvm.report.recordings import signals_plot, timeline_plot, windows_plot
from slimsvm.report.robustness import decline_plot
from slimsvm.report.summary import Summary
from slimsvm.targets.names import identifiers

_CELL = "text-align: left; white-space: pre-wrap; font-family: monospace"
"""Of a notebook's table, in which the confusion matrix must keep its columns."""


def _grid_plots(selection: Selection, teacher: str) -> list[str]:
    search = selection.search
    if search is None:
        return []
    marks = [(search.best, teacher)]
    return [landscape_plot(search.landscape, marks), pareto_plot(search.landscape, marks)]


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
    held_out, teacher = evidence.findings.held_out, teacher_name(evidence.selection)
    measured = "accuracy" if held_out else "agreement"
    if summary.anomaly:
        measured = "taken for normal"
    robustness, confidence = evidence.findings.robustness, summary.confidence
    first_used = evidence.selection.on_chip.encoder.features[0]
    return render_page(
        "design.html.jinja",
        summary.name,
        **summary,
        unit=summary.unit,
        held_out=held_out,
        teacher=teacher,
        advice=folds_advice(summary),
        folds_sentence=summary.folds and folds_sentence(summary),
        origin=summary.comment_lines(),
        test_option=option("test"),
        recording_plots=recordings and _recording_plots(recordings, summary),
        candidates_plot=candidates_plot(evidence),
        confidence_plots=confidence and [reliability_plot(confidence), kept_plot(confidence)],
        novelty_plot=summary.novelty and novelty_plot(evidence),
        grid_plots=_grid_plots(evidence.selection, teacher),
        noise_plots=[decline_plot(robustness, each, measured) for each in robustness.declines],
        first_reading=identifiers(summary.feature_names)[first_used],
    )


def notebook_view(evidence: Evidence, summary: Summary) -> str:
    """What the command prints, and the plot of the candidates, as a piece of HTML."""
    rows = "".join(
        f'<tr><th style="text-align: left">{escape(heading)}</th>'
        f'<td style="{_CELL}">{escape(text)}</td></tr>'
        for heading, text in design_lines(summary)
    )
    plot = f'<img src="{candidates_plot(evidence)}" alt="Accuracy against size" width="720">'
    return f"<table>{rows}</table>{plot}"
