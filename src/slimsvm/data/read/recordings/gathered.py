"""Captures from any files, checked against each other and gathered into `Recordings`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.column import Column
from slimsvm.data.read.damage import Damage
from slimsvm.data.read.files import Files
from slimsvm.data.read.labels import Labels
from slimsvm.data.read.recordings.captures import Capture
from slimsvm.data.read.recordings.formats import capture_reader
from slimsvm.data.read.recordings.groups import Origins, choose_groups
from slimsvm.data.read.recordings.names import name_labels, text_labels
from slimsvm.data.read.recordings.rates import settled_rate
from slimsvm.data.read.recordings.wanted import Wanted, channel_places, check_amount
from slimsvm.data.read.sources import Readings
from slimsvm.data.recordings import Recordings, Samples, same_rate
from slimsvm.data.schema import numbered_features
from slimsvm.errors import InputError, option
from slimsvm.limits import LARGEST_READING
from slimsvm.runtime.arrays import Ints


def file_captures(
    files: Files, options: ColumnOptions, notes: list[str]
) -> Iterator[tuple[int, Capture]]:
    """Each capture with the index of its file. Skipped lines are added to `notes`."""
    for number, file in enumerate(files.files):
        source = file.source(options.encoding)
        reader = capture_reader(source)
        if reader is None:
            raise InputError(
                f"{file.path} is not a WAV, .ts or Edge Impulse JSON file, as others of "
                f"{files.path} are: give files of one kind"
            )
        damage = Damage()
        yield from ((number, capture) for capture in reader(source, damage))
        if damage.count and not options.skip_bad_lines:
            place = f"{file.path}, line {damage.first[0].line}"
            raise InputError(damage.message(place, offer_skipping=True))
        notes += damage.notes(f"{file.path.name}, line")


def gathered(
    found: Iterable[tuple[int, Capture]],
    files: Files,
    options: ColumnOptions,
    wanted: Wanted | None,
) -> Recordings:
    """Recordings of captures, each of which comes with the index of its file."""
    captures, file_numbers, notes = _collected(found, files)
    first = captures[0]
    for capture in captures:
        _check_alike(capture, first)
    own = first.channels or numbered_features(first.samples.shape[1])
    channels = wanted.channels if wanted else _kept_channels(own, first.place, options)
    named = wanted.named if wanted else first.channels is not None
    by_position = not (named and first.channels)
    if wanted and by_position:
        kept = own if len(own) == len(channels) else _kept_channels(own, first.place, options)
        channel_places(kept, channels, first.place, by_name=False)
    else:
        kept = channels
    arrays = [_samples(capture, own, kept, exact=wanted is None) for capture in captures]

    labels, named_by = _labels(captures, file_numbers, files, options, wanted)
    lengths = [len(each) for each in arrays]
    everyone = np.arange(len(captures))
    origins = Origins(
        recordings=everyone,
        readings=Readings([], labels.y),
        columns=[
            Column.of_texts(
                name, pd.Series([each.sources.get(name) for each in captures]), named=True
            )
            for name in first.sources
            if all(name in each.sources for each in captures)
        ],
        files=file_numbers,
        captures=everyone,
        place=lambda row: captures[row].place,
    )
    given = wanted.group_column if wanted else options.group
    if options.group and not wanted:
        if not origins.columns:
            raise InputError(f"{option('group', given)}: {files.path} has no such column")
        given = origins.columns[0].name
    groups = choose_groups(
        origins, files, named_by, given=given, training=wanted is None, anomaly=options.anomaly
    )
    return Recordings(
        samples=np.concatenate(arrays),
        y=np.repeat(labels.y.astype(np.int16), lengths),
        bounds=np.r_[0, np.cumsum(lengths)],
        groups=groups.groups,
        group_names=groups.names,
        group_column=groups.column,
        channels=channels,
        labels=labels.names,
        rate=settled_rate(first.rate, first.place, options, wanted),
        named=named,
        all_normal=labels.all_normal,
        notes=(*files.notes, *notes, *labels.notes, *groups.notes),
    )


def _collected(
    found: Iterable[tuple[int, Capture]], files: Files
) -> tuple[list[Capture], Ints, list[str]]:
    """The captures that have samples, their files, and a note on the others."""
    captures, numbers, empty = [], [], []
    total = 0
    for number, capture in found:
        total += len(capture.samples)
        check_amount(files.path, total, capture.samples.shape[1])
        if capture.samples.size:
            captures.append(capture)
            numbers.append(number)
        else:
            empty.append(capture.place)
    if not captures:
        raise InputError(f"{files.path} has no samples")
    notes = [f"Empty captures left out: {len(empty):,} (the first is {at})." for at in empty[:1]]
    return captures, np.array(numbers), notes


def _check_alike(capture: Capture, first: Capture) -> None:
    if capture.coding != first.coding:
        raise InputError(
            f"{capture.place} holds {capture.coding}, but {first.place} holds {first.coding}, "
            "on another scale: save all alike"
        )
    if capture.rate and first.rate and not same_rate(capture.rate, first.rate):
        raise InputError(
            f"{capture.place} is sampled at {capture.rate:g} Hz, but {first.place} at "
            f"{first.rate:g} Hz: all recordings need one rate"
        )


def _kept_channels(names: tuple[str, ...], place: str, options: ColumnOptions) -> tuple[str, ...]:
    """Without those that are ignored. For a capture a line, the option names columns instead."""
    ignored = set()
    for given in () if options.channels else options.ignore:
        if given.isdecimal() and 1 <= int(given) <= len(names):
            ignored.add(int(given) - 1)
        else:
            ignored.update(channel_places(names, [given], place, by_name=True))
    if len(ignored) == len(names):
        raise InputError(f"{option('ignore')} leaves no channel of {place}")
    return tuple(name for at, name in enumerate(names) if at not in ignored)


def _samples(capture: Capture, own: Sequence[str], kept: Sequence[str], *, exact: bool) -> Samples:
    """The `kept` channels. `own` are the first capture's, and with `exact` it has no more."""
    names = capture.channels or numbered_features(capture.samples.shape[1])
    if capture.channels is None or (exact and len(names) > len(own)):
        channel_places(names, own, capture.place, by_name=False)
        names = tuple(own)
    samples = capture.samples[:, channel_places(names, kept, capture.place, by_name=True)]
    if samples.dtype.kind == "f" and np.any(np.abs(samples) > LARGEST_READING):
        raise InputError(f"{capture.place} has a sample past the limit of {LARGEST_READING:g}")
    return samples.astype(np.float32)


def _labels(
    captures: Sequence[Capture],
    file_numbers: Ints,
    files: Files,
    options: ColumnOptions,
    wanted: Wanted | None,
) -> tuple[Labels, str]:
    """Each capture's class, and what names it if the files do not state it."""
    if any(capture.label is not None for capture in captures):
        texts = [capture.label or "" for capture in captures]
        return text_labels(texts, lambda at: captures[at].place, options, wanted), ""
    return name_labels(files, file_numbers, options, wanted)
