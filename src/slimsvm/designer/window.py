"""Choosing the window, and how many features to shortlist, from training recordings alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.episodes import Episodes
from slimsvm.errors import InputError
from slimsvm.model.prices import Prices
from slimsvm.runtime.parallel import Workers
from slimsvm.signals.pool import prices_of
from slimsvm.signals.shortlist import Shortlist
from slimsvm.signals.windows import ALIGNED_BOUT, Windowing
from slimsvm.train.scaling import Scaling
from slimsvm.tuning.search import Effort, search, steady_error

GLANCE = Effort(rows=1200, folds=4, most_repeats=1, scalings=(Scaling.STANDARD,), refines=False)
"""Enough to compare windows."""
LONGEST_WINDOW = 4096
LONGEST_SECONDS = 6
"""A stream's window is no longer than either, unless it is given."""
SHORTEST_WINDOW = 4
"""But for that of one sample."""
FEWEST_WINDOWS = 8
"""That do not overlap, of each class in a stream."""
LEAST_COVERED = 0.9
"""The share of each class's bouts, or else of its samples, in bouts that hold a window."""
ALLOWED_LOSS = 0.01
"""A shorter window may lose this much accuracy."""
FEWEST_FEATURES, MOST_FEATURES = 24, 48
FEATURES_A_CLASS = 3
SHORTER_LISTS = 1 / 6, 1 / 3, 1 / 2
"""Relative to the usual length."""
FLAWLESS = 0.003
WORTH_DOUBLING = 0.02
"""The accuracy for which the shortlist is made twice as long."""


@dataclass(frozen=True)
class WindowTrial:
    """A window that was tried."""

    window: int
    error: float
    """Cross-validated, of an SVM on a shortlist of its features."""


def choose_window(
    training: Episodes, longest: int, seed: int, workers: Workers
) -> tuple[int, list[WindowTrial]]:
    """The shortest that keeps the accuracy of the best, and all that were tried.

    Accuracy falls once windows are too short, so the search ends when two in a row fall short.
    """
    trials: list[WindowTrial] = []
    lengths = [window for window in _lengths(training) if window <= longest]
    for number, window in enumerate(lengths):
        workers.report("Comparing windows", number, len(lengths))
        random = np.random.default_rng(seed)
        windowing = Windowing.fitted(training.recordings, window, window, whole=False)
        rows = windowing.to_train(training, GLANCE.rows, random, workers).rows
        shortlist = Shortlist(prices_of(windowing.front_end.features), _feature_count(rows))
        try:
            trials.append(WindowTrial(window, _error(rows, shortlist, seed, workers)))
        except InputError:  # too few windows for folds
            if window == lengths[-1] and not trials:
                raise
            continue
        allowed = min(trial.error for trial in trials) + ALLOWED_LOSS
        if len(trials) > 2 and min(trial.error for trial in trials[-2:]) > allowed:
            break
    workers.report("Comparing windows", len(lengths), len(lengths))
    return min(trial.window for trial in trials if trial.error <= allowed), trials


def choose_shortlist(
    rows: Dataset, prices: Prices, bouts: int, seed: int, workers: Workers
) -> Shortlist:
    """A few features for each class; fewer if those make no errors; more if that is clearly better.

    Validation on a few `bouts` is too noisy for finer differences, and a short list that won by
    luck does badly on new ones.
    """
    usual = _feature_count(rows)
    counts = [*(round(usual * share) for share in SHORTER_LISTS), usual, 2 * usual]
    alone = workers.alone()
    errors = workers.map(
        lambda count: _error(rows, Shortlist(prices, count), seed, alone),
        counts,
        "Choosing features",
    )
    *_, usual_error, longer_error = errors
    if longer_error < usual_error - max(WORTH_DOUBLING, doubt_of(usual_error, bouts)):
        return Shortlist(prices, counts[-1])
    flawless = (count for count, error in zip(counts, errors, strict=True) if error <= FLAWLESS)
    return Shortlist(prices, min(usual, next(flawless, usual)))


def doubt_of(error: float, bouts: int) -> float:
    """The standard error of a validated error, if each bout's windows count as one trial."""
    return math.sqrt(error * (1 - error) / bouts)


def _feature_count(rows: Dataset) -> int:
    return int(np.clip(FEATURES_A_CLASS * rows.classes + 8, FEWEST_FEATURES, MOST_FEATURES))


def _error(rows: Dataset, shortlist: Shortlist, seed: int, workers: Workers) -> float:
    found = search(rows, np.random.default_rng(seed), workers.silent(), GLANCE, shortlist)
    return steady_error(found.landscape)


def _lengths(training: Episodes) -> list[int]:
    """From the longest: the whole capture if there are such, the powers of two, and one sample."""
    recordings = training.recordings
    bounds = recordings.bout_bounds
    lengths, labels = np.diff(bounds), recordings.y[bounds[:-1]]
    by_class = [lengths[labels == label] for label in np.unique(labels)]

    def suits_a_stream(window: int) -> bool:
        too_slow = recordings.rate is not None and window > LONGEST_SECONDS * recordings.rate
        return not too_slow and all(
            np.sum(own // window) >= FEWEST_WINDOWS
            and own[own >= window].sum() >= LEAST_COVERED * own.sum()
            and (len(lengths) > len(recordings) or np.mean(own >= window) >= LEAST_COVERED)
            for own in by_class
        )

    powers = 2 ** np.arange(np.log2(SHORTEST_WINDOW), np.log2(LONGEST_WINDOW) + 1).astype(int)
    found = {1, *filter(suits_a_stream, powers.tolist())}
    capture = int(min(np.quantile(own, 1 - LEAST_COVERED, method="lower") for own in by_class))
    are_captures = len(lengths) == len(recordings) and training.bouts is not None
    if are_captures and capture <= LONGEST_WINDOW and np.median(lengths) < ALIGNED_BOUT * capture:
        # A window a little shorter than the captures would see only their beginnings.
        found = {capture, *(window for window in found if ALIGNED_BOUT * window <= capture)}
    return sorted(found, reverse=True)
