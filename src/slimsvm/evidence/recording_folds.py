"""Test folds of recordings, and how windows of different lengths are pooled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.episodes import Episodes, Stretches
from slimsvm.data.recordings import Recordings
from slimsvm.data.splits import independent_units
from slimsvm.errors import InputError, option
from slimsvm.evidence.findings import Fold, Pace
from slimsvm.evidence.folds import (
    check_fold_count,
    check_foldable,
    dealt_anomalies,
    described_folds,
    drift_error,
    left_over_note,
    refuse_test_data,
)
from slimsvm.evidence.one_class import sorted_recordings
from slimsvm.evidence.one_class_joining import joined_episodes, numbered_apart
from slimsvm.evidence.outcomes import Outcomes
from slimsvm.evidence.recordings import RecordingPartition, fit_to_validate
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True, eq=False)
class RecordingFolds:
    """As `RowFolds`, with stretches of samples in place of the indices of rows."""

    whole: RecordingPartition
    splits: list[tuple[Stretches, Stretches]]

    @classmethod
    def of(
        cls, data: Recordings, count: int, random: np.random.Generator, **known: bool
    ) -> RecordingFolds:
        """For a classifier. What is `known` is as for `Episodes.of`."""
        episodes = Episodes.of(data, **known)
        tested, bouts = episodes, episodes.bouts
        if episodes.has_too_few_subjects:
            raise InputError(
                f"{option('test_folds')} can hold out no {data.group_column!r}, since each is the "
                "only one with some class. Record more"
            )
        if bouts is None:
            tested = episodes.drifting_as(data)
            if tested.all_drift:
                raise drift_error()
        else:
            check_foldable(bouts, count, "recordings")
        splits = episodes.folds(count, random)
        check_fold_count(len(splits), count)
        kind, how = described_folds(bouts, len(splits))
        untested = len(data.samples) - sum(int(np.sum(end - start)) for _, (start, end) in splits)
        whole = RecordingPartition(
            data=data,
            training=episodes,
            test=tested,
            kind=kind,
            description=f"{how}: {episodes.why_cut if bouts is None else bouts.split_reason}",
            notes=(*data.notes, *left_over_note(untested, "samples")),
            seen_groups=np.empty(0, np.intp),
        )
        return cls(whole, splits)

    @classmethod
    def of_one_class(
        cls,
        data: Recordings,
        test: Recordings | None,
        normal: Sequence[str],
        count: int,
        random: np.random.Generator,
        **known: bool,
    ) -> RecordingFolds:
        """As `RowFolds.of_one_class`. A recording of an anomaly is never cut."""
        found = sorted_recordings(data, test, normal)
        refuse_test_data(found.test)
        plan = cls.of(found.normal, count, random, **known)
        tested, own = joined_episodes(plan.whole.test, found.anomalies, found.labels, **known)
        recordings = tested.recordings
        tests = [recordings.recording_of(starts) for _, (starts, _) in plan.splits]
        # What is cut in time has its normal samples in every fold.
        units = np.arange(len(recordings)) if tested.bouts is None else recordings.groups
        anomalies = dealt_anomalies(units, len(found.normal), tests)
        bounds = recordings.bounds
        splits = [
            (training, (np.r_[starts, bounds[numbers]], np.r_[ends, bounds[numbers + 1]]))
            for (training, (starts, ends)), numbers in zip(plan.splits, anomalies, strict=True)
        ]
        return cls(replace(plan.whole, data=data, test=tested, own=own), splits)

    def final(self) -> RecordingPartition:
        """For the model that is exported."""
        return fit_to_validate(self.whole)

    def part(self, number: int) -> RecordingPartition:
        """For one fold's model."""
        whole = self.whole
        training, test = self.splits[number]
        own = whole.own
        if own:
            pieces = [own.y[start:end] for start, end in zip(*test, strict=True)]
            own = replace(own, y=np.concatenate(pieces))
        return fit_to_validate(
            replace(
                whole, training=whole.training.cut(training), test=whole.test.cut(test), own=own
            )
        )

    def aligned(self, folds: Sequence[Outcomes], paces: Sequence[Pace]) -> list[Outcomes]:
        """The folds' outcomes at one pace, and with blocks of time that are numbered throughout.

        A fold that chose a short window decides more often, and would count for more.
        """
        slowest = max(paces, key=lambda pace: pace.hop)
        even = [
            fold.take(_as_few_as(slowest, pace)) for fold, pace in zip(folds, paces, strict=True)
        ]
        episodes = self.whole.test
        if episodes.bouts is not None:
            return even
        blocks = numbered_apart(independent_units(fold.rows) for fold in even)
        if episodes.drift:
            recordings = episodes.recordings
            rows = replace(Outcomes.pooled(even).rows, groups=blocks)
            rows = episodes.outlasting_drift(rows, recordings.y[recordings.bout_bounds[:-1]])
            blocks = independent_units(rows)
        by_fold = np.split(blocks, np.cumsum([len(fold.rows) for fold in even[:-1]]))
        return [
            replace(fold, rows=replace(fold.rows, groups=groups))
            for fold, groups in zip(even, by_fold, strict=True)
        ]

    def notes(self, folds: Sequence[Fold], *, hop_is_given: bool) -> tuple[str, ...]:
        """What must be said of the windows that the `folds` chose."""
        windows = [fold.window or 1 for fold in folds]
        notes = []
        if min(windows) < max(windows):
            note = f"The folds chose windows of {min(windows):,} to {max(windows):,} samples."
            if not hop_is_given:
                note += " So that all count alike, each is scored as often as the slowest decides."
            notes.append(note)
        lengths = [ends - starts for _, (starts, ends) in self.splits]
        short = sum(int(np.sum(own < window)) for own, window in zip(lengths, windows, strict=True))
        if short:
            notes.append(
                f"Test recordings that are shorter than their fold's window get no answer, and are "
                f"not counted: {short:,} of {sum(map(len, lengths)):,}."
            )
        return tuple(notes)


def _as_few_as(slowest: Pace, pace: Pace) -> Ints:
    """The indices of one window, drawn by lot, for each that the `slowest` would have there."""
    if pace.hop == slowest.hop:
        return np.arange(len(pace.offsets))
    last = np.maximum(pace.lengths - slowest.window, 0) // slowest.hop
    slots = np.column_stack([pace.recordings, np.minimum(pace.offsets // slowest.hop, last)])
    _, firsts, counts = np.unique(slots, axis=0, return_index=True, return_counts=True)
    return np.asarray(firsts + np.random.default_rng(0).integers(counts))
