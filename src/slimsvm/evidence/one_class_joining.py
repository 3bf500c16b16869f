"""A one-class model's test data, joined from parts that each have their own labels and groups."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset, Timeline
from slimsvm.data.episodes import Episodes
from slimsvm.data.one_class import Labelled, is_among, is_normal, labels_of
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import ONE_CLASS_LABELS, Label, Schema, numbered_features, padded_labels
from slimsvm.data.splits import copies_in, independent_units
from slimsvm.evidence.partition import group_key
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True, eq=False)
class OwnLabels:
    """What the data itself calls the test rows or samples, such as the kind of each fault."""

    y: Ints
    """[row] or [sample], indices into `labels`. Each of those occurs."""
    labels: tuple[Label, ...]

    @classmethod
    def of(cls, parts: Sequence[Labelled]) -> OwnLabels:
        """Of these parts, one after another."""
        labels: list[Label] = []
        pieces = []
        for part in parts:
            numbers = np.zeros(len(labels_of(part)), np.int16)
            for at in np.flatnonzero(np.bincount(part.y)):
                label = labels_of(part)[at]
                if not is_among(label, labels):
                    labels.append(label)
                numbers[at] = [is_among(label, [each]) for each in labels].index(True)
            pieces.append(numbers[part.y])
        return cls(np.concatenate(pieces), tuple(labels))


def joined_rows(parts: Sequence[Dataset], normal: Sequence[Label]) -> tuple[Dataset, OwnLabels]:
    """The parts' rows, with `ONE_CLASS_LABELS`. Groups of one name become one.

    Parameters
    ----------
    parts : With the same features, and examined for dependence.
    normal : As `normal_labels` gives them.
    """
    first = parts[0]
    rows = replace(
        first,
        schema=replace(first.schema, labels=ONE_CLASS_LABELS),
        X=np.vstack([part.X for part in parts]),
        y=np.concatenate([~is_normal(part, normal) for part in parts]).astype(np.intp),
        weights=np.concatenate([part.weights for part in parts]),
        timeline=_joined_timeline(parts),
    )
    if any(part.copies is not None for part in parts):
        rows = replace(rows, copies=numbered_apart(map(copies_in, parts)))
    if any(part.groups is not None for part in parts):
        named = [
            (part.groups, part.group_names)
            for part in parts
            if part.group_names and part.groups is not None
        ]
        if len(named) == len(parts):
            groups, names = _joined_by_name(named)
        else:
            groups, names = numbered_apart(map(independent_units, parts)), ()
        rows = replace(rows, groups=groups, group_names=names)
    return rows, OwnLabels.of(parts)


def _joined_timeline(parts: Sequence[Dataset]) -> Timeline | None:
    """The parts one after another, if each is a recording."""
    timelines = [part.timeline for part in parts if part.timeline]
    if len(timelines) < len(parts):
        return None
    positions = numbered_apart(each.positions for each in timelines)
    bouts = numbered_apart(each.bouts for each in timelines)
    return Timeline(positions, bouts, gap=max(each.gap for each in timelines))


def numbered_apart(parts: Iterable[Ints]) -> Ints:
    """The parts' numbers one after another, raised so that no two parts share one."""
    pieces = []
    taken = 0
    for numbers in parts:
        pieces.append(numbers + taken)
        taken += int(numbers.max()) + 1
    return np.concatenate(pieces)


def _joined_by_name(parts: Sequence[tuple[Ints, Sequence[str]]]) -> tuple[Ints, tuple[str, ...]]:
    """Of each part's group numbers and their names. The first part's numbers stay as they are."""
    (first, first_names), *others = parts
    names = [*first_names]
    numbers = {group_key(name): number for number, name in enumerate(names)}
    pieces = [first]
    for groups, own_names in others:
        for name in own_names:
            if numbers.setdefault(group_key(name), len(names)) == len(names):
                names.append(name)
        pieces.append(np.array([numbers[group_key(name)] for name in own_names])[groups])
    return np.concatenate(pieces), tuple(names)


def joined_episodes(
    first: Episodes,
    anomalies: Sequence[Recordings],
    normal: Sequence[Label],
    *,
    independent: bool = False,
    ordered: bool = False,
) -> tuple[Episodes, OwnLabels]:
    """As `joined_rows`, for recordings with the same channels. `first` keeps its group numbers."""
    parts = [first.recordings, *anomalies]
    recordings = _joined_recordings(parts, normal)
    own = OwnLabels.of(parts)
    if first.bouts is None:  # they are cut into blocks of time, once there are windows
        return replace(first, recordings=recordings), own

    # [recording] its group, or its block where recordings in a row are alike.
    units = recordings.groups.copy()
    start = 0
    for part in parts:
        if part is first.recordings:
            blocks = _blocks(first)
        else:
            blocks = _blocks_by_label(part, independent=independent, ordered=ordered)
        in_block = np.flatnonzero(blocks >= 0)
        units[start + in_block] = units.max() + 1 + blocks[in_block]
        start += len(part)
    starts = recordings.bout_bounds[:-1]
    order = np.arange(len(starts))
    by_group = np.array_equal(units, recordings.groups)
    bouts = Dataset(
        Schema(numbered_features(1), ONE_CLASS_LABELS),
        np.zeros((len(starts), 1)),
        recordings.y[starts].astype(np.intp),
        np.ones(len(starts)),
        groups=units[recordings.recording_of(starts)],
        group_column=recordings.group_column,
        group_names=recordings.group_names if by_group else (),
        timeline=Timeline(order, order, first.bouts.timeline.gap) if first.bouts.timeline else None,
        copies=order,
        split_reason=first.bouts.split_reason,
    )
    return Episodes(recordings, bouts), own


def _joined_recordings(parts: Sequence[Recordings], normal: Sequence[Label]) -> Recordings:
    first = parts[0]
    # Subjects go by their names. So do the pieces of one recording, whose parts share all names.
    names = [*first.group_names]
    groups = [first.groups]
    for part in parts[1:]:
        by_name = (first.group_column and part.group_column) or (
            part.group_names is first.group_names
        )
        if by_name:
            joined, all_names = _joined_by_name(
                [(first.groups, names), (part.groups, part.group_names)]
            )
            groups.append(joined[len(first) :])
            names = [*all_names]
        else:
            groups.append(part.groups + len(names))
            names += part.group_names
    return replace(
        first,
        samples=np.concatenate([part.samples for part in parts]),
        y=np.concatenate([~is_normal(part, normal) for part in parts]).astype(np.int16),
        bounds=np.r_[0, np.cumsum(np.concatenate([part.lengths for part in parts]))],
        groups=np.concatenate(groups),
        group_names=tuple(names),
        labels=ONE_CLASS_LABELS,
        all_normal=False,
    )


def _blocks(episodes: Episodes) -> Ints:
    """[recording] its block of time or its set of copies. All are -1 if the groups will do."""
    recordings, bouts = episodes.recordings, episodes.bouts
    if bouts is None or bouts.groups is None or bouts.group_names:
        return np.full(len(recordings), -1)
    return bouts.groups[np.searchsorted(recordings.bout_bounds, recordings.bounds[:-1])]


def _blocks_by_label(recordings: Recordings, *, independent: bool, ordered: bool) -> Ints:
    """As `_blocks`. Each label is judged alone, so that a rare fault does not hide the others'."""
    blocks = np.full(len(recordings), -1)
    recordings = replace(recordings, labels=padded_labels(recordings.labels))
    first_labels = recordings.y[recordings.bounds[:-1]]
    for label in np.unique(first_labels):
        numbers = np.flatnonzero(first_labels == label)
        episodes = Episodes.of(recordings.take(numbers), independent=independent, ordered=ordered)
        own = _blocks(episodes)
        blocks[numbers] = np.where(own < 0, own, blocks.max() + 1 + own)
    return blocks
