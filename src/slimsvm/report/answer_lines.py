"""The printed lines about confidence, recall targets, unknown inputs and anomalies."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slimsvm.errors import option
from slimsvm.report.scores import lowest_first
from slimsvm.report.words import Line, with_interval

if TYPE_CHECKING:
    from slimsvm.report.summary import Summary
    from slimsvm.stats.accuracy import Share

MOST_KINDS = 5


def _share(share: Share) -> str:
    return with_interval(share.value, share.interval)


def _percent(asked: float) -> str:
    return f"{100 * asked:g}%"


def answer_lines(summary: Summary) -> list[Line]:
    """Of a classifier: its recall targets and its "unknown"."""
    lines = []
    for target in summary.min_recall:
        text = f"{target.label}: {_percent(target.asked)} asked"
        if target.recall:
            text += f", {_share(target.recall)} found"
        if target.false_alarms:
            text += f", with {target.false_alarms.value:.1%} false alarms"
        lines.append(("Target", text))
    if novelty := summary.novelty:
        text = f"{_share(novelty.false_alarms)} turned away, for {_percent(novelty.asked)} asked"
        if novelty.accuracy_of_kept is not None and summary.test_accuracy is not None:
            text += (
                f". They count as wrong above; of the rest {novelty.accuracy_of_kept:.1%} are right"
            )
        lines.append(("Unknown", text))
        if novelty.caught:
            caught = lowest_first((each.label, each.share) for each in novelty.caught)
            lines.append((" ", f"caught of a class, had it been left out: {caught}"))
    return lines


def confidence_lines(summary: Summary) -> list[Line]:
    """How well the confidence tells the accuracy, if the model has one."""
    if summary.confidence is None:
        return []
    error = summary.confidence.calibration_error
    return [("Confidence", f"{error:.1f} points from the accuracy, on average")]


def anomaly_lines(summary: Summary) -> list[Line]:
    """Of a one-class model: its false alarms, and what it caught."""
    novelty = summary.novelty
    assert novelty is not None
    unit = summary.unit
    alarms = novelty.false_alarms
    which = "normal" if summary.seen_test_rows else "held-out normal"
    text = f"{_share(alarms)} false, on {alarms.rows:,} {which} {unit}{summary.in_folds}"
    lines = [("Alarms", f"{text}, for {_percent(novelty.asked)} asked")]
    if summary.noisy_accuracy is not None:
        lines.append(("With noise", f"{1 - summary.noisy_accuracy:.1%} false"))
    detection = novelty.detection
    if detection is None:
        advice = (
            f"give some with {option('test')}, and name the normal labels with {option('normal')}"
        )
        return [*lines, ("Caught", f"not known, since no anomalies were tested: {advice}")]
    lines.append(("Caught", f"{_share(detection)} of {detection.rows:,} anomalous {unit}"))
    for kind in sorted(novelty.caught, key=lambda each: each.share)[:MOST_KINDS]:
        blamed = f", mostly by {kind.features[0]}" if kind.features else ""
        lines.append((" ", f"{kind.label} {kind.share:.1%}{blamed}"))
    reference = f"the nearest of {summary.reference_vectors:,} training {unit}"
    lines.append(("AUC", f"{novelty.auc:.1%}, and {novelty.reference_auc:.1%} for {reference}"))
    return lines
