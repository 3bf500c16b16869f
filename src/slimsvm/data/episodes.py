"""Which stretches of recordings depend on each other, and the split that respects it.

Where there are subjects, or several recordings of every class, those are dealt out whole, by the
rules for rows: each bout is summed up as one row, so that recordings that follow each other in time
or repeat each other are found as such rows are. A class with one long recording is cut in time.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset, Timeline
from slimsvm.data.dependence import examined, in_blocks
from slimsvm.data.drift import ALL_DRIFT, classes_may_be_drift
from slimsvm.data.neighbours import Neighbours
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import Schema, numbered_features
from slimsvm.data.splits import FEWEST_GROUPS, QUARTERS, folds, hold_out, periods
from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Floats, Ints

GAP_SHARE = 0.04
"""Of a bout that is cut, the part that lies unused between training and test."""
CUT_IN_TIME = "some class has too few recordings to test on whole ones"
GIVEN_IN_ORDER = "the recordings follow each other"
_TIME_STEPS = 100_000
_PROBED_WINDOWS = 5000
_DRIFT_STRETCHES = 400
_SUMMARISED_SAMPLES = 512
_QUIETEST = 1e-3
"""Of a channel's mean spread: a floor under the logarithms."""

Stretches = tuple[Ints, Ints]
"""[stretch] the first sample of each, rising, and the sample after its last."""


@dataclass(frozen=True, eq=False)
class Episodes:
    """Recordings, with how their bouts may be split."""

    recordings: Recordings
    bouts: Dataset | None
    """A row for each bout. None if the recordings are too few, and are cut in time."""
    why_cut: str = CUT_IN_TIME
    """The reason, if there are no `bouts`."""
    drift: int = 0
    """For a test that was cut in time: over how many samples the whole recordings stay alike."""
    all_drift: bool = False
    """For such a test: whether that drift may be all that tells the classes apart."""

    @classmethod
    def of(
        cls, recordings: Recordings, *, independent: bool = False, ordered: bool = False
    ) -> Episodes:
        """With `independent`, separate recordings are taken not to depend on each other. With
        `ordered` they follow each other in time, and are cut so unless they have subjects."""
        bounds = recordings.bout_bounds
        y = recordings.y[bounds[:-1]].astype(np.intp)
        groups = recordings.groups[recordings.recording_of(bounds[:-1])]
        groups_of_class = np.bincount(np.unique(np.column_stack([y, groups]), axis=0)[:, 0])
        scarce = groups_of_class[groups_of_class > 0].min() < FEWEST_GROUPS
        if scarce and recordings.group_column is None:
            return cls(recordings, None)
        one_bout_each = len(np.unique(groups)) == len(y)
        if ordered and not one_bout_each and recordings.group_column is None:
            return cls(recordings, None, GIVEN_IN_ORDER)
        X = _summaries(recordings.samples, bounds)
        schema = Schema(numbered_features(X.shape[1]), recordings.labels)
        bouts = Dataset(schema, X, y, np.ones(len(y)))
        if recordings.group_column is None and one_bout_each:
            bouts = examined(bouts, independent=independent, ordered=ordered)
        if bouts.timeline:
            reason = GIVEN_IN_ORDER if ordered else "recordings in a row are much alike"
            return cls(recordings, replace(bouts, split_reason=reason))
        bouts = replace(
            bouts,
            groups=groups if bouts.copies is None else bouts.copies,
            group_names=recordings.group_names if bouts.copies is None else (),
            group_column=recordings.group_column,
            copies=np.arange(len(y)),
            split_reason=f"the windows of one {recordings.group_column or 'recording'} are alike",
        )
        return cls(recordings, bouts)

    def held_out(self, random: np.random.Generator) -> tuple[Episodes, Episodes]:
        """Three quarters to train on, and one to test on."""
        if self.bouts is None:
            return self._cut_in_time()
        training, test = (
            self.cut(self._whole_recordings(rows)) for rows in hold_out(self.bouts, random)
        )
        return training, test

    def folds(self, parts: int, random: np.random.Generator) -> list[tuple[Stretches, Stretches]]:
        """For each of up to so many `parts`, what trains and what tests. Nothing tests twice."""
        if self.bouts is None:
            every = [self._period(number, parts) for number in range(parts)]
            return [(training, test) for training, test in every if len(test[0])]
        return [
            (self._whole_recordings(training), self._whole_recordings(test))
            for training, test in folds(self.bouts, parts, 1, random)
        ]

    def cut(self, stretches: Stretches) -> Episodes:
        """Those stretches alone. Where there are `bouts`, they must be whole recordings."""
        recordings = self.recordings
        bouts = self.bouts
        if bouts is not None:
            of_bout = recordings.recording_of(recordings.bout_bounds[:-1])
            kept = np.isin(of_bout, recordings.recording_of(stretches[0]))
            bouts = bouts.take(np.flatnonzero(kept))
        return replace(self, recordings=recordings.cut(*stretches), bouts=bouts)

    @property
    def has_too_few_subjects(self) -> bool:
        """Whether no subject can be held out, with every class left to train on."""
        if self.bouts is None or self.recordings.group_column is None:
            return False
        try:
            folds(self.bouts, QUARTERS, 1, np.random.default_rng(0))
        except InputError:
            return True
        return False

    def regardless_of_subjects(self) -> Episodes:
        """The same recordings, each as a group of its own."""
        numbers = np.arange(len(self.recordings))
        names = tuple(str(number + 1) for number in numbers)
        return Episodes.of(
            replace(self.recordings, groups=numbers, group_names=names, group_column=None)
        )

    def without(self, groups: Ints) -> Episodes:
        """Less all recordings of these groups."""
        recordings = self.recordings
        kept = ~np.isin(recordings.groups, groups)
        return self.cut((recordings.bounds[:-1][kept], recordings.bounds[1:][kept]))

    def _whole_recordings(self, bouts: Ints) -> Stretches:
        recordings = self.recordings
        numbers = np.unique(recordings.recording_of(recordings.bout_bounds[bouts]))
        return recordings.bounds[numbers], recordings.bounds[numbers + 1]

    def _cut_in_time(self) -> tuple[Episodes, Episodes]:
        """Each class's last quarter is for testing."""
        training, test = map(self.cut, self._period(QUARTERS - 1, QUARTERS))
        return training, test.drifting_as(self.recordings)

    def _period(self, number: int, parts: int) -> tuple[Stretches, Stretches]:
        """What trains, and one of each class's `parts`. Only a bout that is cut needs a gap."""
        recordings = self.recordings
        bounds = recordings.bout_bounds
        step = 1 + bounds[-1] // _TIME_STEPS
        marks = np.union1d(np.arange(0, bounds[-1], step), bounds[:-1])
        bout = np.searchsorted(bounds, marks, side="right") - 1
        period = periods(recordings.y[marks].astype(np.intp), Timeline(marks, bout, 0), parts)
        held = period == number
        turns = np.flatnonzero(np.diff(held, prepend=~held[0]) | np.isin(marks, recordings.bounds))
        starts, ends = marks[turns], np.r_[marks[turns[1:]], bounds[-1]]
        tested = held[turns]
        if untrained := {*recordings.y[starts]} - {*recordings.y[marks[~held]]}:
            raise InputError(
                f"class {recordings.labels[min(untrained)]!r} has too few samples to both train "
                "and test on"
            )

        def gaps(cuts: Ints) -> Ints:
            lengths = np.diff(bounds)[np.searchsorted(bounds, cuts) - 1]
            return np.where(np.isin(cuts, bounds), 0, GAP_SHARE * lengths).astype(np.intp)

        firsts, lasts = starts + gaps(starts), ends - gaps(ends)
        trained = ~tested & (firsts < lasts)
        return (firsts[trained], lasts[trained]), (starts[tested], ends[tested])

    def drifting_as(self, whole: Recordings) -> Episodes:
        """For a test that is cut in time: with the drift of the `whole` that it is part of."""
        drift = _drift_of(whole)
        all_drift = _is_all_drift(whole, drift)
        why_cut = self.why_cut + ALL_DRIFT if all_drift else self.why_cut
        return replace(self, why_cut=why_cut, drift=drift, all_drift=all_drift)

    def of_windows(self, starts: Ints, window: int, schema: Schema) -> Dataset:
        """Rows without features for the windows at these rising `starts`, which folds and
        intervals will treat as the recordings need."""
        bounds = self.recordings.bout_bounds
        bout = np.searchsorted(bounds, starts, side="right") - 1
        nothing = np.empty((len(starts), 0))
        if self.bouts is not None:
            rows = self.bouts.take(bout)
            copies = bout if rows.copies is None else rows.copies
            return replace(rows, schema=schema, X=nothing, copies=copies)
        y = self.recordings.y[starts].astype(np.intp)
        order = np.arange(len(starts))
        probed = order[:: 1 + len(starts) // _PROBED_WINDOWS]
        X = _window_summaries(self.recordings.samples, starts[probed], window)
        memory = Neighbours(X, y[probed], np.arange(len(probed)), probed).memory()
        stride = np.median(np.diff(starts)) if len(starts) > 1 else window
        overlapping = int(np.ceil(window / stride)) - 1
        memory = max(memory * (len(starts) // len(probed)), overlapping)
        rows = Dataset(schema, nothing, y, np.ones(len(y)), copies=order, split_reason=self.why_cut)
        rows = in_blocks(rows, order, memory, bouts=bout)
        if self.all_drift:
            return replace(rows, groups=np.zeros_like(y))
        if not self.drift:
            return rows
        return self.outlasting_drift(rows, y[np.unique(bout, return_index=True)[1]])

    def outlasting_drift(self, rows: Dataset, bout_classes: Ints) -> Dataset:
        """With blocks joined until each is a bout, or twice as long as the drift lasts.

        Shorter ones are right or wrong together, and would make the interval too narrow.
        `bout_classes` is the class of each bout that the rows lie in.
        """
        assert rows.groups is not None
        groups = rows.groups.copy()
        for label in np.unique(rows.y):
            own = rows.y == label
            blocks, block = np.unique(groups[own], return_inverse=True)
            room = int(np.sum(self.recordings.y == label)) // (2 * self.drift)
            count = min(len(blocks), max(room, int(np.sum(bout_classes == label))))
            groups[own] = blocks[block * count // len(blocks)]
        return replace(rows, groups=groups)


def _drift_of(recordings: Recordings) -> int:
    """The samples that it takes for the likeness within a class to fade; 0 if there is none."""
    X, y, length = _stretches(recordings)
    order = np.arange(len(y))
    return length * Neighbours(X, y, order, order).memory()


def _is_all_drift(recordings: Recordings, drift: int) -> bool:
    X, y, length = _stretches(recordings)
    return classes_may_be_drift(X, y, np.arange(len(y)), memory=drift // length)


def _stretches(recordings: Recordings) -> tuple[Floats, Ints, int]:
    """All samples as a few hundred stretches: their summaries, their classes and their length."""
    total = len(recordings.samples)
    length = -(-total // _DRIFT_STRETCHES)
    starts = np.arange(0, total - length + 1, length)
    X = _window_summaries(recordings.samples, starts, length)
    return X, recordings.y[starts].astype(np.intp), length


def _summaries(samples: Floats, bounds: Ints) -> Floats:
    """[stretch, 3 x channel] each channel's mean, and the logarithms of its spread and its pace."""
    counts = np.diff(bounds)
    columns = []
    for channel in samples.T:
        values = np.nan_to_num(channel.astype(np.float64))
        means = np.add.reduceat(values, bounds[:-1]) / counts
        spreads = np.add.reduceat(np.abs(values - np.repeat(means, counts)), bounds[:-1]) / counts
        steps = np.abs(np.diff(values, prepend=0))
        steps[bounds[:-1]] = 0
        paces = np.add.reduceat(steps, bounds[:-1]) / counts
        floor = _QUIETEST * spreads.mean() + 1e-30
        columns += [means, np.log(spreads + floor), np.log(paces + floor)]
    return np.column_stack(columns)


def _window_summaries(samples: Floats, starts: Ints, window: int) -> Floats:
    offsets = np.arange(0, window, 1 + window // _SUMMARISED_SAMPLES)
    picked = samples[(starts[:, None] + offsets).ravel()]
    return _summaries(picked, np.arange(len(starts) + 1) * len(offsets))
