"""Choosing the window, and how many features to shortlist, from training recordings alone."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.episodes import Episodes
from slimsvm.errors import InputError
from slimsvm.runtime.parallel import Workers
from slimsvm.signals.prices import prices_of
from slimsvm.signals.shortlist import Shortlist
from slimsvm.signals.windows import ALIGNED_BOUT, Windowing, holds_one_event_each
from slimsvm.train.scaling import Scaling
from slimsvm.tuning.search import Effort, search, steady_error

GLANCE = Effort(rows=1200, folds=4, most_repeats=1, scalings=(Scaling.STANDARD,), refines=False)
"""Enough to compare windows."""
LONGEST_WINDOW = 4096
LONGEST_SECONDS = 6
"""A stream's window is no longer than either, unless it is given."""
LONGEST_CAPTURE_SECONDS = 10
SHORTEST_WINDOW = 4
"""But for that of one sample."""
FEWEST_WINDOWS = 8
"""That do not overlap, of each class in a stream."""
FEWEST_NORMAL_WINDOWS = 200
FEWEST_NORMAL_CAPTURES = 20
LEAST_COVERED = 0.9
"""The share of each class's samples that must lie in bouts that hold a window. Where a recording
has one label, so must this share of the recordings."""
ALLOWED_LOSS = 0.01
"""A shorter window may lose this much accuracy."""
FEWEST_FEATURES, MOST_FEATURES = 24, 48
FEATURES_A_CLASS, SPARE_FEATURES = 3, 8
PATIENCE_BYTES, CAPTURE_PATIENCE_BYTES = 150, 60
"""Captures are few beside their features, so a dear one's lead is often luck: price counts more."""
SHORTER_LISTS = 1 / 6, 1 / 3, 1 / 2
"""Relative to the usual length."""
FLAWLESS = 0.003
"""An error that counts as none."""
WORTH_DOUBLING = 0.02
"""The accuracy for which the shortlist is made twice as long."""


@dataclass(frozen=True)
class WindowTrial:
    """A window that was tried."""

    window: int
    error: float
    """Cross-validated, of an SVM on a shortlist of its features."""
    aligned: bool
    """Whether it is a whole capture."""


def choose_window(
    training: Episodes, longest: int, seed: int, workers: Workers, *, whole: bool
) -> tuple[int, list[WindowTrial]]:
    """The shortest that keeps the accuracy of the best, and all that were tried.

    Accuracy falls once windows are too short, so the search ends when two in a row fall short.
    With `whole`, the chip takes int16 samples.
    """
    trials: list[WindowTrial] = []
    lengths = [window for window in _lengths(training) if window <= longest]
    for number, window in enumerate(lengths):
        workers.report("Comparing windows", number, len(lengths))
        windowing = Windowing.fitted(training.recordings, window, window, whole=whole)
        try:
            trials.append(_trial(training, windowing, seed, workers))
        except InputError:  # too few windows for folds
            if window == lengths[-1] and not trials:
                raise
        if len(trials) > 2 and _accurate(trials, training)[-1] not in trials[-2:]:
            break
    workers.report("Comparing windows", len(lengths), len(lengths))
    return _accurate(trials, training)[-1].window, trials


def window_without_labels(training: Episodes, longest: int) -> int:
    """For a one-class model: the longest of which there are enough to set a threshold by.

    A longer window averages more noise away, and so shows a smaller change.
    """
    lengths = np.diff(training.recordings.bout_bounds)
    possible = [window for window in _lengths(training) if window <= longest]
    are_captures = training.bouts is not None and holds_one_event_each(
        training.recordings, possible[0]
    )
    if are_captures and len(lengths) >= FEWEST_NORMAL_CAPTURES:
        return possible[0]
    enough = (each for each in possible if np.sum(lengths // each) >= FEWEST_NORMAL_WINDOWS)
    return next(enough, 1)


def _trial(training: Episodes, windowing: Windowing, seed: int, workers: Workers) -> WindowTrial:
    rows = windowing.to_train(training, GLANCE.rows, np.random.default_rng(seed), workers).rows
    error = _error(rows, usual_shortlist(windowing, rows), seed, workers)
    return WindowTrial(windowing.front_end.window, error, windowing.aligned)


def _accurate(trials: list[WindowTrial], training: Episodes) -> list[WindowTrial]:
    """Those that keep the accuracy of the best.

    A capture was recorded as one event, so a part of it must do so beyond the validation's doubt.
    """
    from_captures = any(trial.aligned for trial in trials)

    def error_at_worst(trial: WindowTrial) -> float:
        is_part = from_captures and not trial.aligned
        return trial.error + (doubt_of(trial.error, len(training.recordings)) if is_part else 0)

    allowed = min(map(error_at_worst, trials)) + ALLOWED_LOSS
    return [trial for trial in trials if error_at_worst(trial) <= allowed]


def usual_shortlist(windowing: Windowing, rows: Dataset) -> Shortlist:
    """A few features for each class."""
    wanted = FEATURES_A_CLASS * rows.classes + SPARE_FEATURES
    count = int(np.clip(wanted, FEWEST_FEATURES, MOST_FEATURES))
    patience = CAPTURE_PATIENCE_BYTES if windowing.aligned else PATIENCE_BYTES
    return Shortlist(prices_of(windowing.front_end.features), count, patience)


def choose_shortlist(
    rows: Dataset, usual: Shortlist, bouts: int, seed: int, workers: Workers
) -> Shortlist:
    """The usual one; a shorter if that makes no errors; a longer if that is clearly better.

    Validation on a few `bouts` is too noisy for finer differences, and a short list that won by
    luck does badly on new ones.
    """
    lists = [replace(usual, count=round(usual.count * share)) for share in (*SHORTER_LISTS, 1, 2)]
    alone = workers.alone()
    errors = workers.map(lambda each: _error(rows, each, seed, alone), lists, "Choosing features")
    *shorter_errors, usual_error, longer_error = errors
    if longer_error + doubt_of(usual_error, bouts) < usual_error - WORTH_DOUBLING:
        return lists[-1]
    flawless = (
        each for each, error in zip(lists, shorter_errors, strict=False) if error <= FLAWLESS
    )
    return next(flawless, usual)


def doubt_of(error: float, bouts: int) -> float:
    """The standard error of a validated error, if each bout's windows count as one trial."""
    return math.sqrt(error * (1 - error) / bouts)


def _error(rows: Dataset, shortlist: Shortlist, seed: int, workers: Workers) -> float:
    found = search(rows, np.random.default_rng(seed), workers.silent(), GLANCE, shortlist)
    return steady_error(found.landscape)


def _lengths(training: Episodes) -> list[int]:
    """From the longest: the whole capture if there are such, the powers of two, and one sample."""
    recordings = training.recordings
    bounds = recordings.bout_bounds
    lengths, labels = np.diff(bounds), recordings.y[bounds[:-1]]
    by_class = [lengths[labels == label] for label in np.unique(labels)]
    one_label_each = len(lengths) == len(recordings)

    def suits_a_stream(window: int) -> bool:
        too_slow = recordings.rate is not None and window > LONGEST_SECONDS * recordings.rate
        return not too_slow and all(
            np.sum(own // window) >= FEWEST_WINDOWS
            and own[own >= window].sum() >= LEAST_COVERED * own.sum()
            and (not one_label_each or np.mean(own >= window) >= LEAST_COVERED)
            for own in by_class
        )

    powers = (2**bits for bits in range(LONGEST_WINDOW.bit_length()))
    found = {1, *(each for each in powers if each >= SHORTEST_WINDOW and suits_a_stream(each))}
    capture = int(min(np.quantile(own, 1 - LEAST_COVERED, method="lower") for own in by_class))
    are_captures = training.bouts is not None and holds_one_event_each(recordings, capture)
    longest = min(LONGEST_WINDOW, LONGEST_CAPTURE_SECONDS * (recordings.rate or np.inf))
    if are_captures and capture <= longest:
        # A window a little shorter than the captures would see only their beginnings.
        found = {capture, *(window for window in found if ALIGNED_BOUT * window <= capture)}
    return sorted(found, reverse=True)
