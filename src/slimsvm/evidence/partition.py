"""The rows that train and those that test, and whether the second are new to the first."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from slimsvm.data.copies import exact_copies, near_copies
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.geometry import squared_distances, standardised
from slimsvm.data.spelling import meaning
from slimsvm.data.splits import folds, hold_out
from slimsvm.runtime.arrays import Bools, Floats

if TYPE_CHECKING:
    from slimsvm.evidence.one_class_joining import OwnLabels

INTERLEAVED = 0.7
"""Test rows come from within the training recording if they are this much nearer to it than a
block that was held out of it is."""
_PROBED_ROWS, _MOST_NAMES = 200, 8


class SplitKind(StrEnum):
    """What was dealt out to training and testing."""

    ROWS = "rows"
    BLOCKS = "blocks"
    GROUPS = "groups"
    FILE = "file"


@dataclass(frozen=True, eq=False)
class Partition:
    """Training rows and test rows."""

    data: Dataset
    """As read, before any rows were held out or left out."""
    training: Dataset
    test: Dataset
    kind: SplitKind
    description: str
    """How the rows were split, and why. It follows the word "Split"."""
    notes: tuple[str, ...]
    seen_rows: int = 0
    """Test rows that depend on training rows: as copies, by their group, or in time."""
    seen_groups: tuple[str, ...] = ()
    own: OwnLabels | None = None
    """For a one-class model, each test row's own label."""


def partition(
    data: Dataset, test: Dataset | None, random: np.random.Generator, *, may_drop: bool
) -> Partition:
    """Hold out a quarter, or check the given test rows against the others.

    With `may_drop`, training rows that would give test rows away are left out, if at least half of
    every class remains.
    """
    data = examined(data)
    if test is None:
        return _held_out(data, random)
    test = examined(test, independent=data.independent)
    notes = [*data.notes, *(f"Test file: {note}" for note in test.notes)]
    training = data
    giving_away, seen = _shared(data, test)
    if may_drop and giving_away.any():
        rest = data.take(np.flatnonzero(~giving_away))
        if np.all(2 * rest.class_counts >= data.class_counts):
            training, seen = rest, np.zeros(len(test), bool)
            what = "share a group with" if _shared_groups(data, test) else "are copies of"
            notes.append(f"{giving_away.sum():,} training rows {what} test rows: left out.")

    seen_groups = _shared_groups(training, test)
    description = "by the test file"
    if seen_groups:
        description += (
            f", but {listed_groups(test.group_column, seen_groups)} trained too, so not on new ones"
        )
    elif _interleaved(training, test):
        seen = np.ones(len(test), bool)
        description += ", whose rows lie between those of the training recording"
    elif seen.any():
        description += ", which has copies of training rows"
    elif test.group_names and training.group_names:
        description += f", on new groups: {listed_groups(test.group_column, test.present_groups)}"
    return Partition(
        data,
        training,
        test,
        SplitKind.FILE,
        description,
        tuple(notes),
        seen_rows=int(seen.sum()),
        seen_groups=tuple(seen_groups),
    )


def _held_out(data: Dataset, random: np.random.Generator) -> Partition:
    training, test = map(data.take, hold_out(data, random))
    if data.timeline:
        kind = SplitKind.BLOCKS
        how = "in blocks of time, each class's last"
        if data.timeline.gap:
            how += f", after a gap of up to {data.timeline.gap:,} rows"
    elif data.groups is not None:
        kind = SplitKind.GROUPS
        how = f"by group, tested on {listed_groups(test.group_column, test.present_groups)}"
    else:
        kind = SplitKind.ROWS
        how = "at random" if data.copies is None else "at random, with near copies kept together"
    return Partition(data, training, test, kind, f"{how}: {data.split_reason}", data.notes)


def listed_groups(column: str | None, names: list[str]) -> str:
    """Their column, and the first few names."""
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return f"{column or 'group'} {', '.join(names[:_MOST_NAMES])}{more}"


def group_key(name: str) -> object:
    """Two files may spell one group as 07 and 7, or as Ann and ann."""
    return meaning(name.casefold())


def _shared_groups(training: Dataset, test: Dataset) -> list[str]:
    """By the test file's names."""
    trained = {*map(group_key, training.present_groups)}
    return [name for name in test.present_groups if group_key(name) in trained]


def _shared(training: Dataset, test: Dataset) -> tuple[Bools, Bools]:
    """Which rows of each have a copy in the other, or a row of their group."""
    X = np.vstack([training.X, test.X])
    copies = None if training.independent else near_copies(X, np.r_[training.y, test.y])
    ours, theirs = np.split(exact_copies(X) if copies is None else copies, [len(training)])
    keys = {*map(group_key, _shared_groups(training, test))}

    def in_shared_group(data: Dataset) -> Bools:
        if data.groups is None or not keys:
            return np.zeros(len(data), bool)
        return np.array([group_key(name) in keys for name in data.group_names])[data.groups]

    return (
        np.isin(ours, theirs) | in_shared_group(training),
        np.isin(theirs, ours) | in_shared_group(test),
    )


def _interleaved(training: Dataset, test: Dataset) -> bool:
    """Whether the test rows were drawn from between the rows of the training recording."""
    if training.timeline is None or not training.timeline.gap:
        return False
    points = standardised(training.X)
    splits = folds(training, 4, 1, np.random.default_rng(0))
    across_a_gap = [_distance_to(points[train], points[held]) for train, held in splits]
    from_test = _distance_to(points, standardised(test.X, like=training.X))
    return bool(from_test < INTERLEAVED * np.median(across_a_gap))


def _distance_to(known: Floats, new: Floats) -> float:
    """The median distance from a new point to the nearest known one."""
    new = new[:: 1 + len(new) // _PROBED_ROWS]
    batches = np.array_split(known, 1 + len(known) // 10_000)
    squares = np.min([squared_distances(new, batch).min(axis=1) for batch in batches], axis=0)
    return float(np.sqrt(np.median(squares)))
