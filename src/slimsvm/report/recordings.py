"""The pictures of a design from recordings."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from slimsvm.designer.window import WindowTrial
from slimsvm.evidence.samples import RecordingEvidence
from slimsvm.report.drawing import BLUE, GREY, GRID_OPACITY, RED, WIDTH, address, log_axes, mark

PAGE_WIDTH = 2 * WIDTH
"""In inches."""
COLUMNS = 4
MOST_PANELS = 12
MOST_CHANNELS = 6
FEWEST_SHOWN_SAMPLES = 50
MOST_SHOWN_DECISIONS = 400
MOST_LABEL_LENGTH = 24


def _plain(text: object) -> str:
    """Matplotlib would read a pair of dollar signs as a formula."""
    words = str(text)
    if len(words) > MOST_LABEL_LENGTH:
        words = words[: MOST_LABEL_LENGTH - 3] + "..."
    return words.replace("$", r"\$")


def signals_plot(evidence: RecordingEvidence) -> str:
    """A window from the middle of each class's longest training bout, in the channels used."""
    recordings = evidence.selection.training.recordings
    front_end = evidence.selection.selection.on_chip.front_end
    assert front_end is not None
    bounds = recordings.bout_bounds
    lengths, bout_labels = np.diff(bounds), recordings.y[bounds[:-1]]
    labels = np.unique(bout_labels)[:MOST_PANELS]
    columns = min(COLUMNS, len(labels))
    rows = -(-len(labels) // columns)
    figure = Figure(figsize=(PAGE_WIDTH, 0.7 + 1.7 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    channels = front_end.used_channels[:MOST_CHANNELS]
    signal = evidence.selection.signal
    some = recordings.samples[:: 1 + len(recordings.samples) // 100_000]
    centres = np.ma.masked_invalid(some).mean(axis=0).filled(0)
    for axes, label in zip(panels, labels, strict=False):
        bout = np.where(bout_labels == label, lengths, 0).argmax()
        count = min(lengths[bout], max(front_end.window, FEWEST_SHOWN_SAMPLES))
        first = bounds[bout] + (lengths[bout] - count) // 2
        times = np.arange(count) / (recordings.rate or 1)
        for channel, colour in zip(channels, colormaps["tab10"](range(len(channels))), strict=True):
            values = recordings.samples[first : first + count, channel] - centres[channel]
            axes.plot(times, values / (signal.spread[channel] or 1), color=colour, lw=0.9)
        axes.set_title(_plain(recordings.labels[label]), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels[len(labels) :]:
        axes.set_visible(False)
    names = [_plain(recordings.channels[channel]) for channel in channels]
    figure.legend(panels[0].lines, names, loc="outside upper center", ncols=len(names))
    figure.supxlabel("seconds" if recordings.rate else "samples", fontsize="medium")
    figure.supylabel("standard deviations", fontsize="medium")
    return address(figure)


def timeline_plot(evidence: RecordingEvidence) -> str:
    """The answers against the truth, for the first test recordings end to end.

    Where those would show few classes, the start of each class's recordings is taken instead.
    """
    outcomes, selection = evidence.of_windows.findings.outcomes, evidence.selection.selection
    truth = outcomes.rows.y
    shown = np.arange(min(len(truth), MOST_SHOWN_DECISIONS))
    labels = np.unique(truth)
    if len(np.unique(truth[shown])) < len(labels):
        each = max(1, MOST_SHOWN_DECISIONS // len(labels))
        shown = np.sort(np.concatenate([np.flatnonzero(truth == k)[:each] for k in labels]))
    truth, answers = truth[shown], outcomes.answers.classes[shown]
    names = [_plain(label) for label in selection.model.answer_labels]
    answers = answers % len(names)
    figure = Figure(figsize=(PAGE_WIDTH, min(9, 1.4 + 0.27 * len(names))), layout="constrained")
    axes = figure.add_subplot(xlabel="decisions")
    places = np.arange(len(shown))
    band = axes.hlines(truth, places - 0.5, places + 0.5, color=GREY, alpha=0.35, lw=11)
    right = answers == truth
    (hits,) = axes.plot(places[right], answers[right], ".", color=BLUE, ms=4)
    (misses,) = axes.plot(places[~right], answers[~right], "x", color=RED, ms=5)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="y", alpha=GRID_OPACITY)
    axes.spines[["top", "right"]].set_visible(False)
    legend = ["the truth", "right answer", "wrong answer"]
    figure.legend([band, hits, misses], legend, loc="outside upper center", ncols=3)
    return address(figure)


def windows_plot(trials: list[WindowTrial], chosen: int) -> str:
    """Cross-validated accuracy against the length of the window."""
    figure, axes = log_axes("window (samples)", "cross-validated accuracy (%)", width=PAGE_WIDTH)
    accuracies = {trial.window: 100 * (1 - trial.error) for trial in trials}
    axes.plot(list(accuracies), list(accuracies.values()), "o-", color=BLUE, ms=4)
    mark(axes, chosen, accuracies[chosen], "*", RED, "the choice")
    axes.set_xticks(list(accuracies))
    axes.grid(alpha=GRID_OPACITY)
    axes.legend(loc="lower right")
    return address(figure)
