"""The split for a one-class model: normal data trains, and all else only tests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.episodes import Episodes
from slimsvm.data.one_class import is_normal, normal_labels
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import Label, padded_labels
from slimsvm.data.splits import folds
from slimsvm.errors import InputError
from slimsvm.evidence.one_class_joining import joined_episodes, joined_rows
from slimsvm.evidence.partition import Partition, partition
from slimsvm.evidence.recordings import RecordingPartition, partition_recordings
from slimsvm.runtime.arrays import Bools, Ints

_PROBING_FOLDS = 4


Data = TypeVar("Data", Dataset, Recordings)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sorted(Generic[Data]):
    """A one-class model's data, by what it may be used for. Each part has its own labels."""

    labels: tuple[Label, ...]
    """Those that are normal."""
    normal: Data
    """It may train, and carries the notes on all parts."""
    test: Data | None
    """The given test data, if some of it is normal."""
    anomalies: list[Data]


def partition_one_class(
    data: Dataset, test: Dataset | None, normal: Sequence[str], random: np.random.Generator
) -> Partition:
    """Train on normal rows. Test on other normal rows, and on all rows of the other labels.

    The training rows keep their normal labels. The test rows have `ONE_CLASS_LABELS`.

    Parameters
    ----------
    data, test : Each with its own labels. A quarter of the normal rows is held out, unless `test`
        has normal rows.
    normal : As for `normal_labels`, whose refusals this raises too.
    """
    data = examined(data, anomaly=True)
    found = sorted_rows(data, test, normal)
    parts = fit_to_choose_on(partition(found.normal, found.test, random, may_drop=True))
    tested, own = joined_rows([parts.test, *found.anomalies], found.labels)
    return replace(parts, data=data, test=tested, own=own)


def fit_to_choose_on(parts: Partition) -> Partition:
    """Without the groups of the normal training rows if those are too few for folds, and a note."""
    notes = [*parts.notes]
    training = _splittable(parts.training, notes, "the rows on which the model was chosen")
    return replace(parts, training=training, notes=tuple(notes))


def sorted_rows(data: Dataset, test: Dataset | None, normal: Sequence[str]) -> Sorted[Dataset]:
    """The parameters are those of `partition_one_class`."""
    labels = normal_labels(data, test, normal)
    data = examined(data, anomaly=True)
    notes = [*data.notes]
    usual = is_normal(data, labels)
    anomalies = [] if usual.all() else [_rows_alone(data, ~usual)]
    rows = _rows_alone(data, usual)
    classes, y = _renumbered(rows.y, rows.schema.labels)
    rows = replace(rows, schema=replace(rows.schema, labels=classes), y=y, one_class=False)
    if test is not None:
        test = test.conformed(replace(data.schema, labels=test.schema.labels))
        test = examined(test, independent=data.independent)
        if not is_normal(test, labels).any():
            notes += [f"Test file: {note}" for note in test.notes]
            anomalies.append(test)
            test = None
    if test is None:
        rows = _splittable(rows, notes, "the test rows")
    rows = replace(rows, notes=tuple(notes))
    return Sorted(labels=labels, normal=rows, test=test, anomalies=anomalies)


def _rows_alone(data: Dataset, chosen: Bools) -> Dataset:
    """Some rows. They may depend on each other although that did not show among all."""
    if chosen.all():
        return data
    rows = data.take(np.flatnonzero(chosen))
    if rows.groups is not None or rows.independent:
        return rows
    return examined(replace(rows, split_reason=None))


def _splittable(rows: Dataset, notes: list[str], held: str) -> Dataset:
    """Without their groups if those are too few to split by, as one healthy machine is.

    That is added to `notes`, with `held` for the rows that then share a group with training.
    """
    if rows.groups is None or rows.timeline:
        return rows
    try:
        folds(rows, _PROBING_FOLDS, 1, np.random.default_rng(0))
    except InputError:
        notes.append(_shared_source_note(rows.group_column, held))
        return examined(
            replace(rows, groups=None, group_names=(), group_column=None, split_reason=None)
        )
    return rows


def _shared_source_note(column: str | None, held: str) -> str:
    sources = f"values of {column!r}" if column else "groups"
    return f"The normal data has too few {sources} to split by, so {held} are not from new ones."


def _renumbered(y: Ints, labels: Sequence[Label]) -> tuple[tuple[Label, ...], Ints]:
    """The labels that occur, padded, and `y` as indices into those."""
    occurs = np.bincount(y) > 0
    numbers = (np.cumsum(occurs) - 1).astype(y.dtype)
    return padded_labels(labels[at] for at in np.flatnonzero(occurs).tolist()), numbers[y]


def partition_one_class_recordings(
    data: Recordings,
    test: Recordings | None,
    normal: Sequence[str],
    random: np.random.Generator,
    *,
    independent: bool,
    ordered: bool = False,
) -> RecordingPartition:
    """As `partition_one_class`, for recordings."""
    found = sorted_recordings(data, test, normal)
    known = {"independent": independent, "ordered": ordered}
    parts = partition_recordings(found.normal, found.test, random, **known)
    tested, own = joined_episodes(parts.test, found.anomalies, found.labels, **known)
    return replace(parts, data=data, test=tested, own=own)


def sorted_recordings(
    data: Recordings, test: Recordings | None, normal: Sequence[str]
) -> Sorted[Recordings]:
    """As `sorted_rows`. Recordings are cut where they turn from normal to not, or back."""
    labels = normal_labels(data, test, normal)
    notes = [*data.notes]
    usual = is_normal(data, labels)
    anomalies = [] if usual.all() else [_stretches(data, ~usual)]
    stretches = _stretches(data, usual)
    classes, y = _renumbered(stretches.y, stretches.labels)
    stretches = replace(stretches, labels=classes, y=y)
    if test is not None:
        test = test.conformed(data.channels, test.labels, named=data.named, rate=data.rate)
        test = replace(test, labels=padded_labels(test.labels))
        if not is_normal(test, labels).any():
            notes += [f"Test: {note}" for note in test.notes if note not in data.notes]
            anomalies.append(test)
            test = None
    if test is None and stretches.group_column and Episodes.of(stretches).has_too_few_subjects:
        notes.append(_shared_source_note(data.group_column, "the test recordings"))
        stretches = Episodes.of(stretches).regardless_of_subjects().recordings
    stretches = replace(stretches, notes=tuple(notes))
    return Sorted(labels=labels, normal=stretches, test=test, anomalies=anomalies)


def _stretches(data: Recordings, chosen: Bools) -> Recordings:
    """The unbroken runs of the `chosen` samples, as recordings."""
    if chosen.all():
        return data
    bounds = np.union1d(data.bounds, 1 + np.flatnonzero(np.diff(chosen)))
    kept = chosen[bounds[:-1]]
    return data.cut(bounds[:-1][kept], bounds[1:][kept])
