"""The groups of recordings that no split may part."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slimsvm.data.read.column import Column
from slimsvm.data.read.files import Files
from slimsvm.data.read.joined import column_by_file
from slimsvm.data.read.recordings.names import outer_folders
from slimsvm.data.read.sources import Readings, Suspect, coarsest
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Ints

_RECORDING_NAME = re.compile(r"(recording|trial|capture|series|file).*|id|uuid", re.I)
FOLDER = "folder"
"""What subjects are called if each has a folder."""
_SHORTEST_COPY = 16
"""Recordings with fewer samples may be equal by chance."""


@dataclass(frozen=True, eq=False)
class Groups:
    """The fields of `Recordings` that have these names, and notes."""

    groups: Ints
    names: tuple[str, ...]
    column: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Origins:
    """Where some rows come from. Each recording has at least one of them for each of its labels."""

    recordings: Ints
    """[row] rising."""
    readings: Readings
    """Their channels and classes."""
    columns: Sequence[Column]
    """Those that name sources."""
    files: Ints
    """[row] indices into the files."""
    captures: Ints
    """[row] the same for recordings that only a gap parts."""
    place: Callable[[int], str]
    """Names a row."""


def choose_groups(
    origins: Origins,
    files: Files,
    named_by: str,
    *,
    given: str | None,
    training: bool,
    anomaly: bool,
) -> Groups:
    """By the `given` column, or the coarsest source with enough groups, or else by capture.

    Sources are columns, the files, and folders. `named_by` says which of those are labels.
    With `anomaly` the model is of one class, so it does not matter how few subjects had a fault.
    """
    firsts = np.unique(origins.recordings, return_index=True)[1]
    for column in origins.columns:
        if column.name == given:
            return _by_column(column, firsts, column.name)

    y = origins.readings.y
    trained_y = np.zeros_like(y) if anomaly else y
    sources = [Suspect(column, trained_y, origins.readings) for column in origins.columns]
    subjects = [each for each in sources if not each.column.is_called(_RECORDING_NAME)]
    # Trials are often numbered anew for each subject, and then only seem to cross them.
    chosen = coarsest(subjects) or coarsest(sources)
    if len(chosen) > 1 and training:
        first, second = (each.column.name for each in chosen[:2])
        raise InputError(
            f"both {first!r} and {second!r} of {files.path} name the recordings' source, and "
            "neither lies within the other. Name the one that will be new in use, with "
            f"{option('group', first)} or {option('group', second)}"
        )
    best = chosen[0] if chosen else None
    paths = [str(file.path) for file in files.files]
    for name, texts in (("", paths), (FOLDER, outer_folders(files, named_by))):
        place = Suspect(column_by_file(name, texts, origins.files), y, origins.readings)
        coarser = best is None or (best.lies_within(place) and place.count < best.count)
        if place.can_group and coarser:
            best = place
            if name:
                subjects.append(place)

    few = [each for each in subjects if each.count > 1 and not each.can_group]
    notes = tuple(
        f"Column {each.column.name!r} has too few values to test on new ones."
        for each in few
        if training and best not in subjects
    )
    if best is None:
        _, rows, groups = np.unique(
            origins.captures[firsts], return_index=True, return_inverse=True
        )
        return Groups(groups, tuple(origins.place(row) for row in firsts[rows]), notes=notes)
    found = _by_column(best.column, firsts, best.column.name if best in subjects else None)
    return replace(found, notes=notes)


def _by_column(column: Column, firsts: Ints, name: str | None) -> Groups:
    """Numbered in the order of the files."""
    groups, values = pd.factorize(column.values[firsts], use_na_sentinel=False)
    texts = column.texts
    names = [texts[int(value)] if texts else f"{value:.17g}" for value in np.nan_to_num(values)]
    return Groups(groups, tuple(names), name)


def with_copies_together(found: Recordings) -> Recordings:
    """With one group for all recordings that hold the same samples, as a copied file does."""
    from scipy.sparse import coo_array, csgraph

    first_with: dict[bytes, int] = {}
    links = []
    for group, start, end in zip(found.groups, found.bounds, found.bounds[1:], strict=False):
        samples = np.ascontiguousarray(found.samples[start:end])
        if len(samples) >= _SHORTEST_COPY and np.any(samples != samples[0]):
            first = first_with.setdefault(hashlib.sha256(samples.data).digest(), group)
            if first != group:
                links.append((first, group))
    if not links:
        return found
    count = len(found.group_names)
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), (count, count))
    joined = csgraph.connected_components(graph, directed=False)[1]
    names = tuple(found.group_names[first] for first in np.unique(joined, return_index=True)[1])
    note = f"Recordings that are copies of others, and so in their groups: {len(links):,}."
    return replace(
        found, groups=joined[found.groups], group_names=names, notes=(*found.notes, note)
    )
