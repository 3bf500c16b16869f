"""Tables with a sample in each row, as `Recordings`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.column import Column
from slimsvm.data.read.columns import Declared, declare, find_column
from slimsvm.data.read.contents import Contents
from slimsvm.data.read.files import Files
from slimsvm.data.read.joined import JoinedTable, joined_table
from slimsvm.data.read.labelled import declared_contents, matched_labels
from slimsvm.data.read.labels import Labels, own_labels, training_labels
from slimsvm.data.read.recordings.dates import with_seconds
from slimsvm.data.read.recordings.groups import Origins, choose_groups
from slimsvm.data.read.recordings.names import name_labels
from slimsvm.data.read.recordings.rates import clock_rate, expected_rate, settled_rate, tells_time
from slimsvm.data.read.recordings.signs import changes_in, is_held
from slimsvm.data.read.recordings.structure import Structure
from slimsvm.data.read.recordings.wanted import Wanted, channel_places, check_amount
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import numbered_features
from slimsvm.data.spelling import meaning
from slimsvm.errors import InputError, option
from slimsvm.limits import MOST_CHANNELS

_MOST_OTHER_COLUMNS = 8
"""Clocks, sources and labels, beside the channels."""


def sample_recordings(
    files: Files, options: ColumnOptions, wanted: Wanted | None, *, labelled: bool
) -> Recordings:
    """Recordings to train on, or those that are `wanted` for a model.

    `labelled` says whether training files have a label column.
    """
    known = wanted.channels if wanted and wanted.named else ()
    table, dated = with_seconds(joined_table(files, options, known))
    if wanted:
        declared = _declare_wanted(table, wanted)
    else:
        declared = declare(table, options, labelled=labelled)
    if len(declared.numbers) > MOST_CHANNELS + _MOST_OTHER_COLUMNS and not declared.forced:
        raise _too_wide(table, len(declared.numbers))
    contents = declared_contents(table, declared)
    if declared.label:
        labels, named_by = _column_labels(contents, declared, wanted), ""
    else:
        labels, named_by = name_labels(files, table.files_of(contents.lines), options, wanted)

    found = _structure(contents, declared, labels, dated, training=wanted is None)
    columns = _channel_columns(found, declared, wanted)
    check_amount(table.path, len(contents.lines), len(columns))
    contents.check_trainable(columns)
    samples = np.empty((len(found.y), len(columns)), np.float32)
    for at, name in enumerate(columns):
        samples[:, at] = found.column(name).values

    origins = _origins(found, columns)
    groups = choose_groups(
        origins,
        files,
        named_by,
        given=declared.group,
        training=wanted is None,
        anomaly=options.anomaly,
    )
    if wanted and wanted.group_column and declared.group:
        groups = replace(groups, column=wanted.group_column)
    if groups.column in found.contents.columns and not wanted:
        found.check_subjects(groups.column)
    stated = None
    if clock := found.clock:
        stated = clock_rate(clock.times, clock.period, expected_rate(options, wanted), files)
    own = tuple(columns) if table.named else numbered_features(len(columns))
    column_notes = [] if wanted else _column_notes(found, stated)
    return Recordings(
        samples=samples,
        y=found.y.astype(np.int16),
        bounds=np.r_[np.flatnonzero(found.starts | found.gaps), len(samples)],
        groups=groups.groups,
        group_names=groups.names,
        group_column=groups.column,
        channels=wanted.channels if wanted else own,
        labels=labels.names,
        label_column=declared.label or "class",
        rate=settled_rate(stated, files.path, options, wanted),
        named=wanted.named if wanted else table.named,
        all_normal=labels.all_normal,
        notes=(*table.notes, *labels.notes, *column_notes, *_gap_notes(found), *groups.notes),
    )


def _structure(
    contents: Contents,
    declared: Declared,
    labels: Labels,
    dated: Collection[str],
    *,
    training: bool,
) -> Structure:
    """Only `training` files raise questions. A model's channels are known."""
    assert isinstance(contents.table, JoinedTable)
    undecided = {*declared.numbers, *declared.texts} - {*declared.forced, *labels.spent}
    found = Structure(contents, labels.y, contents.table.files_of(contents.lines), undecided)
    if declared.group:
        contents.categories(declared.group)  # which refuses a row that has none
    found.take_named_sources(declared.group)
    found.take_clocks(dated, ask=training)
    if training:
        found.take_label_copies()
    elif declared.label:
        found.take_twins_of(declared.label)
    found.take_other_sources(ask=training)
    found.take_texts()
    return found


def _origins(found: Structure, channels: list[str]) -> Origins:
    rows = found.judged_rows()
    return Origins(
        recordings=np.cumsum(found.starts | found.gaps, dtype=np.intp)[rows],
        readings=found.readings(channels, rows),
        columns=[found.column(name, rows) for name in found.sources],
        files=found.files[rows],
        captures=np.cumsum(found.starts, dtype=np.intp)[rows],
        place=lambda row: found.place(rows[row]),
    )


def _column_notes(found: Structure, rate: float | None) -> list[str]:
    """What became of each column that is no channel. `rate` is the clock's."""
    roles = dict(found.left_out)
    if clock := found.clock:
        if rate:
            roles[clock.name] = f"is the clock, and gives {rate:g} Hz"
        elif tells_time(clock.times) and found.table.options.rate is None:
            roles[clock.name] = f"is a clock of unknown unit: {option('rate')} gives the rate"
    return [f"Column {name!r} {role}." for name, role in roles.items()]


def _gap_notes(found: Structure) -> list[str]:
    gaps = np.flatnonzero(found.gaps)
    if not len(gaps):
        return []
    first = found.place(gaps[0])
    return [f"Gaps, which end recordings: {len(gaps):,} (the first is before {first})."]


def _too_wide(table: Table, columns: int) -> InputError:
    return InputError(
        f"{table.path} has {columns:,} columns of numbers, and recordings have at most "
        f"{MOST_CHANNELS} channels. If each line is one capture, say with {option('channels')} how "
        "many channels are interleaved in it. If each is a row of features, it needs a label "
        f"column, and no {option('window')}"
    )


def _column_labels(contents: Contents, declared: Declared, wanted: Wanted | None) -> Labels:
    if wanted is None:
        return training_labels(contents, declared, contents.table.options)
    if wanted.labels is None:
        return Labels(np.zeros(len(contents.lines), np.intp), ())
    if contents.table.options.anomaly:
        return own_labels(contents, declared)
    return matched_labels(contents, declared, wanted.labels)


def _declare_wanted(table: JoinedTable, wanted: Wanted) -> Declared:
    """Options may describe the training files, whose columns these need not share."""
    options = table.options
    by_name = wanted.named and table.named
    channels = []
    if by_name:
        places = channel_places(table.names, wanted.channels, table.path, by_name=True)
        channels = [table.names[at] for at in places]
    spare = len(table.names) > len(wanted.channels)

    def here(*given: str | None) -> list[str]:
        found = []
        for name in filter(None, given):
            try:
                found.append(find_column(table, name, "label"))
            except InputError:
                continue
        return [name for name in found if spare and name not in channels]

    def repeating(names: list[str]) -> list[str]:
        """Without a header, a channel may stand where the training files had a label or group."""
        return [name for name in names if table.named or _holds_categories(table, name)]

    group = next(iter(repeating(here(wanted.group_column, options.group))), None)
    ignored = here(*options.ignore)
    labels = repeating(here(wanted.label_column, options.label, *LABEL_NAMES))
    rest = [name for name in table.names if name not in {*channels, *ignored, *labels, group}]
    if not labels and len(rest) > (0 if by_name else len(wanted.channels)):
        labels = [name for name in rest[-1:] if _holds_classes(table, name, wanted)]
        rest = [name for name in rest if name not in labels]
    texts = [name for name in rest if table.holds_text(table.sample[name])]
    numbers = [name for name in rest if name not in texts]
    if by_name:  # a column that the model does not read may hold anything
        numbers = [name for name in numbers if table.sample[name].dtype.kind in "iuf"]
    elif len(numbers) == len(wanted.channels):
        channels, numbers = numbers, []
    else:
        channels = here(*options.feature)
        numbers = [name for name in numbers if name not in channels]
    label = labels[0] if labels else ""
    return Declared(label, False, group, frozenset(channels), [*channels, *numbers], texts)


def _holds_categories(table: Table, name: str) -> bool:
    """Words, or whole numbers that are held for stretches of rows."""
    cells = table.sample[name]
    if table.holds_text(cells):
        return True
    column = Column(name, table.parsed(cells)[0].to_numpy(float))
    return column.is_whole and is_held(changes_in(column.values))


def _holds_classes(table: Table, name: str, wanted: Wanted) -> bool:
    values = {meaning(value) for value in table.sample[name].dropna().unique()}
    return bool(values) and values <= {*map(meaning, wanted.labels or ())}


def _channel_columns(found: Structure, declared: Declared, wanted: Wanted | None) -> list[str]:
    """The table's columns that are channels, in their order."""
    table = found.table
    if wanted and wanted.named and table.named:
        return declared.numbers[: len(wanted.channels)]
    columns = [name for name in table.names if name in found.open or name in declared.forced]
    if wanted and len(columns) != len(wanted.channels):
        advice = f": name the others with {option('ignore')} or {option('label')}"
        raise InputError(
            f"{table.path} has {len(columns)} columns that could be channels, but the model reads "
            f"{len(wanted.channels)}{advice if len(columns) > len(wanted.channels) else ''}"
        )
    if len(columns) > MOST_CHANNELS:
        raise _too_wide(table, len(columns))
    if not columns:
        causes = [f"Column {name!r} {what}." for name, what in found.left_out.items()]
        raise InputError(f"{table.path} has no channels. {' '.join(causes[:3])}".strip())
    return columns
