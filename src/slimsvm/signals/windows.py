"""Cutting recordings into windows, and those into rows of features."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.episodes import Episodes
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import Schema
from slimsvm.data.splits import sample
from slimsvm.errors import InputError, option
from slimsvm.model.front.features import Feature
from slimsvm.model.front.front_end import FrontEnd, any_within, changes, starts_within
from slimsvm.model.front.sampler import Sampler
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.signals.pool import Pool
from slimsvm.signals.ranges import fitted_sampler

ALIGNED_BOUT = 1.5
"""Windows start with their event if most recordings are shorter than this many windows."""
SHIFTS_A_WINDOW = 4
"""Training windows of a stream start this often within one window."""
MOST_LATENESS = 0.04
"""The share of the window by which a capture's trigger may come late or early."""
FEWEST_COPIES, MOST_COPIES = 2, 7
"""Of each capture, all but one of them shifted."""
RUN_IN_WINDOWS = 2
"""A window that is taken alone comes with so much of what went before, for the filters."""
MOST_TEST_WINDOWS = 20_000
BATCH_SAMPLES = 2**17
LONG_BATCH_SAMPLES, LONG_BATCH_FEATURES = 2**20, 64
"""Of a recording with more samples, so many features are worked out at a time, to bound memory."""


@dataclass(frozen=True, eq=False)
class Windows:
    """Labelled windows of some recordings."""

    recordings: Recordings
    starts: Ints
    rows: Dataset
    """Their features, and how they depend on each other."""


@dataclass(frozen=True, eq=False)
class Windowing:
    """One window's whole pool of features, fitted to training recordings."""

    front_end: FrontEnd
    schema: Schema
    """Its features are the descriptions of the front end's."""
    aligned: bool
    spectrum: tuple[Feature, ...]
    """Those of its features that describe any signal."""

    @classmethod
    def fitted(cls, training: Recordings, window: int, hop: int, *, whole: bool) -> Windowing:
        """With the sampler's range, and the channels to watch, from the training samples."""
        aligned = window > 1 and holds_one_event_each(training, window)
        sampler = fitted_sampler(training, window, whole=whole)
        names = [
            f"log of {name}" if bits else name
            for name, bits in zip(training.channels, sampler.octave_bits, strict=True)
        ]
        pool = Pool(names, window, hop, training.rate, sampler.limit, aligned)
        entries = pool.entries()
        front_end = FrontEnd(
            channels=training.channels,
            named=training.named,
            rate=training.rate,
            window=window,
            hop=hop,
            sampler=sampler,
            features=tuple(entries.values()),
            watched=_never_still(training, sampler, window),
        )
        schema = Schema(tuple(entries), training.labels, training.label_column, named=True)
        return cls(front_end, schema, aligned, tuple(pool.spectrum()))

    def to_train(
        self, episodes: Episodes, most: int, random: np.random.Generator, workers: Workers
    ) -> Windows:
        """Up to about `most` windows at many offsets, so that no one alignment is learnt."""
        recordings, window = episodes.recordings, self.front_end.window
        starts = self._training_starts(recordings)
        self._check_every_class(recordings, starts)
        copies = (
            int(np.clip(most // len(starts), FEWEST_COPIES, MOST_COPIES)) if self.aligned else 1
        )
        starts = np.repeat(starts, copies)
        # Features are worked out only for the rows that are kept, which carry their numbers so far.
        numbers = np.arange(len(starts), dtype=np.float64)[:, None]
        rows = replace(episodes.of_windows(starts, window, self.schema), X=numbers)
        rows = sample(rows, most, random)
        kept = rows.X[:, 0].astype(np.intp)
        starts = starts[kept]
        if self.aligned:
            lateness = _lateness(kept, copies, window, random)
            recordings, starts = with_run_in(recordings, starts, window, lateness)
        X = features_of(self.front_end, recordings, starts, workers)
        return Windows(recordings, starts, replace(rows, X=X))

    def to_test(self, episodes: Episodes, workers: Workers) -> Windows:
        """The windows on which the chip decides, but for those in which the label changes."""
        recordings = episodes.recordings
        starts = labelled_starts(self.front_end, recordings)
        starts = starts[:: 1 + (len(starts) - 1) // MOST_TEST_WINDOWS]
        rows = episodes.of_windows(starts, self.front_end.window, self.schema)
        X = features_of(self.front_end, recordings, starts, workers)
        return Windows(recordings, starts, replace(rows, X=X))

    def _training_starts(self, recordings: Recordings) -> Ints:
        """Within each bout. A window starts on one of the thinned samples, as the chip's do."""
        window, stride = self.front_end.window, self.front_end.stride
        bounds = recordings.bout_bounds
        since_reset = bounds[:-1] - recordings.bounds[recordings.recording_of(bounds[:-1])]
        begins = bounds[:-1] + -since_reset % stride
        if self.aligned:  # The chip decides again in a capture that lasts long enough.
            return starts_within(begins, bounds[1:], window, self.front_end.hop)
        step = stride * max(1, window // (SHIFTS_A_WINDOW * stride))
        return starts_within(begins, bounds[1:], window, step)

    def _check_every_class(self, recordings: Recordings, starts: Ints) -> None:
        counts = np.bincount(recordings.y[starts], minlength=len(recordings.labels))
        bounds = recordings.bout_bounds
        present = np.unique(recordings.y[bounds[:-1]])
        if counts[present].all():
            return
        label = present[counts[present].argmin()]
        longest = np.diff(bounds)[recordings.y[bounds[:-1]] == label].max(initial=0)
        raise InputError(
            f"class {recordings.labels[label]!r} has no window of {self.front_end.window:,} "
            f"samples to train on: its longest stretch has {longest:,}. Give a shorter "
            f"{option('window')}"
        )


def holds_one_event_each(recordings: Recordings, window: int) -> bool:
    """Whether each has one label, and most are not much longer than the window."""
    one_label_each = len(recordings.bout_bounds) == len(recordings.bounds)
    return bool(one_label_each and np.median(recordings.lengths) < ALIGNED_BOUT * window)


def labelled_starts(front_end: FrontEnd, recordings: Recordings) -> Ints:
    """The first samples of the chip's windows that lie within one bout. There must be some."""
    starts = front_end.starts(recordings.bounds)
    changes_of_label = np.diff(recordings.y, prepend=0) != 0
    starts = starts[~any_within(changes_of_label, starts + 1, front_end.window - 1)]
    if not len(starts):
        raise InputError(
            f"no test recording holds a window of {front_end.window:,} samples with one label: "
            f"the longest stretch has {np.diff(recordings.bout_bounds).max():,}"
        )
    return starts


def features_of(
    front_end: FrontEnd, recordings: Recordings, starts: Ints, workers: Workers
) -> Floats:
    """[window, feature] for windows with rising `starts`, a few recordings at a time."""
    bounds = recordings.bounds
    firsts = np.flatnonzero(np.diff(bounds[:-1] // BATCH_SAMPLES, prepend=-1))
    edges = np.r_[firsts, len(recordings)]
    X = np.empty((len(starts), len(front_end.features)))

    def fill(task: tuple[int, range]) -> None:
        batch, columns = task
        own = bounds[edges[batch] : edges[batch + 1] + 1]
        rows = slice(*np.searchsorted(starts, [own[0], own[-1]]))
        if rows.start < rows.stop:
            part = front_end if len(columns) == X.shape[1] else front_end.keeping(columns)
            samples = recordings.samples[own[0] : own[-1]]
            values = part.rows(samples, own - own[0], starts[rows] - own[0])
            X[rows, columns.start : columns.stop] = values

    tasks = []
    for batch, length in enumerate(np.diff(bounds[edges])):
        step = LONG_BATCH_FEATURES if length > LONG_BATCH_SAMPLES else X.shape[1]
        tasks += [(batch, range(X.shape[1])[at : at + step]) for at in range(0, X.shape[1], step)]
    workers.map(fill, tasks)
    return X


def _lateness(kept: Ints, copies: int, window: int, random: np.random.Generator) -> Ints:
    """A capture's first copy is on time. The others spread evenly over early and late."""
    copy = kept % copies
    shares = (copy - random.random(len(kept))) / (copies - 1)
    samples = np.rint((2 * shares - 1) * max(1.0, MOST_LATENESS * window))
    return np.where(copy == 0, 0, samples).astype(np.intp)


def with_run_in(
    recordings: Recordings, starts: Ints, window: int, lateness: Ints | int = 0
) -> tuple[Recordings, Ints]:
    """A recording of its own for each window, which ends with it, and where the windows start now.

    Each is cut `lateness` samples later. A recording's end samples stand in for those beyond it.
    """
    number = recordings.recording_of(starts)
    first, last = recordings.bounds[number], recordings.bounds[number + 1] - 1
    run_in = np.minimum(starts - first, RUN_IN_WINDOWS * window)
    bounds = np.r_[0, np.cumsum(run_in + window)]
    owner = np.repeat(np.arange(len(starts)), run_in + window)
    positions = (starts + lateness - run_in - bounds[:-1])[owner] + np.arange(bounds[-1])
    positions = np.clip(positions, first[owner], last[owner])
    apart = replace(
        recordings,
        samples=recordings.samples[positions],
        y=recordings.y[positions],
        bounds=bounds,
        groups=recordings.groups[number],
    )
    return apart, bounds[1:] - window


def _never_still(training: Recordings, sampler: Sampler, window: int) -> tuple[int, ...]:
    """The channels that stood still for under half a window at most, so that standing still for
    a whole one is news."""
    watched = []
    for channel in range(len(training.channels)):
        moves = changes(sampler.codes(training.samples, channel), training.bounds)
        marks = np.union1d(np.flatnonzero(moves), training.bounds)
        if 2 * np.diff(marks).max() < window:
            watched.append(channel)
    return tuple(watched)
