"""Parting recordings into training and test."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.episodes import Episodes
from slimsvm.data.overlap import overlapping
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError, option
from slimsvm.evidence.one_class_joining import OwnLabels
from slimsvm.evidence.partition import SplitKind, group_key, listed_groups
from slimsvm.runtime.arrays import Bools, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingPartition:
    """Training recordings and test recordings."""

    data: Recordings
    """As read."""
    training: Episodes
    test: Episodes
    kind: SplitKind
    description: str
    notes: tuple[str, ...]
    seen_groups: Ints
    """Of the test recordings, those whose subject or samples were trained on."""
    own: OwnLabels | None = None
    """For a one-class model, each test sample's own label."""


def partition_recordings(
    data: Recordings,
    test: Recordings | None,
    random: np.random.Generator,
    *,
    independent: bool,
    ordered: bool = False,
) -> RecordingPartition:
    """Hold out a quarter, or check the given test recordings against the others."""
    episodes = Episodes.of(data, independent=independent, ordered=ordered)
    if test is None:
        parts = _held_out(episodes, random)
    else:
        parts = _given(episodes, Episodes.of(test, independent=independent, ordered=ordered))
    return fit_to_validate(parts)


def fit_to_validate(parts: RecordingPartition) -> RecordingPartition:
    """Without the training recordings' subjects if those are too few for folds, and a note."""
    if not parts.training.has_too_few_subjects:
        return parts
    note = (
        f"Too few values of {parts.data.group_column!r} are trained on to validate on new ones, so "
        "the model was chosen on recordings that share them."
    )
    training = parts.training.regardless_of_subjects()
    return replace(parts, training=training, notes=(*parts.notes, note))


def _held_out(episodes: Episodes, random: np.random.Generator) -> RecordingPartition:
    data = episodes.recordings
    if episodes.has_too_few_subjects:
        raise InputError(
            f"no {data.group_column!r} can be held out for the test, since each is the only one "
            f"with some class. Record more, give {option('test')}, or leave that column out to "
            "test on recordings that share it"
        )
    training, held = episodes.held_out(random)
    bouts = held.bouts
    if bouts is None:
        kind = SplitKind.BLOCKS
        how = f"in blocks of time, each class's last, after a gap: {held.why_cut}"
    elif bouts.timeline:
        kind = SplitKind.BLOCKS
        how = f"in blocks of time, each class's last recordings: {bouts.split_reason}"
    else:
        kind = SplitKind.GROUPS
        tested = f"{len(held.recordings):,} whole recordings"
        if data.group_column:
            tested = listed_groups(data.group_column, bouts.present_groups)
        how = f"by group, tested on {tested}: {bouts.split_reason}"
    return RecordingPartition(
        data=data,
        training=training,
        test=held,
        kind=kind,
        description=how,
        notes=data.notes,
        seen_groups=np.empty(0, np.intp),
    )


def _given(episodes: Episodes, test: Episodes) -> RecordingPartition:
    """Recordings that would give test ones away are left out, if half of every class remains."""
    data = episodes.recordings
    if test.bouts is None:
        test = test.drifting_as(test.recordings)
    notes = [*data.notes]
    notes += [f"Test: {note}" for note in test.recordings.notes if note not in data.notes]
    giving_away, seen = _shared(data, test.recordings)
    dropped = np.unique(data.groups[giving_away])
    kept = np.repeat(~np.isin(data.groups, dropped), data.lengths)
    before, after = (np.bincount(y, minlength=len(data.labels)) for y in (data.y, data.y[kept]))
    description = "by the test recordings"
    if len(dropped) and np.all(2 * after >= before):
        episodes, seen = episodes.without(dropped), np.zeros(len(seen), bool)
        left_out = len(data) - len(episodes.recordings)
        notes.append(
            f"{left_out:,} training recordings share a subject or samples with test ones: left out."
        )
    elif len(dropped):
        description += ", some of which share a subject or samples with training ones"
    elif data.group_column and test.bouts and test.recordings.group_column:
        description += (
            f", on new groups: {listed_groups(data.group_column, test.bouts.present_groups)}"
        )
    return RecordingPartition(
        data=data,
        training=episodes,
        test=test,
        kind=SplitKind.FILE,
        description=description,
        notes=tuple(notes),
        seen_groups=np.unique(test.recordings.groups[seen]),
    )


def _shared(training: Recordings, test: Recordings) -> tuple[Bools, Bools]:
    """[recording] of each, whether the other has the same subject or some of its samples."""
    by_subject = bool(training.group_column and test.group_column)

    def marks(recordings: Recordings) -> list[set[object]]:
        pieces = np.split(recordings.samples, recordings.bounds[1:-1])
        found: list[set[object]] = [
            {("samples", hash(piece.tobytes()))} if np.ptp(piece, axis=0).any() else set()
            for piece in pieces
        ]
        for own, group in zip(found, recordings.groups, strict=True):
            if by_subject:
                own.add(group_key(recordings.group_names[group]))
        return found

    ours, theirs = marks(training), marks(test)
    common = set().union(*ours) & set().union(*theirs)
    in_training, in_test = overlapping(training, test)
    in_training |= [bool(own & common) for own in ours]
    in_test |= [bool(own & common) for own in theirs]
    return in_training, in_test


def by_subject(windows: Dataset, recordings: Recordings) -> Dataset:
    """The rows of windows, whose groups keep their names only if they are subjects."""
    return windows if recordings.group_column else replace(windows, group_names=())


def untested_note(test: Recordings, window: int) -> tuple[str, ...]:
    """The accuracy says nothing of recordings on which the chip never decides."""
    short = int(np.sum(test.lengths < window))
    if not short:
        return ()
    return (
        f"Test recordings of under {window:,} samples get no answer, and are not counted: "
        f"{short:,} of {len(test):,}.",
    )
