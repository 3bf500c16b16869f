"""Tables in which each line is a capture, with its channels interleaved, as NanoEdge AI saves."""

from __future__ import annotations

import re
from codecs import BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.columns import declare, names_a_source_or_clock
from slimsvm.data.read.dialect import Dialect
from slimsvm.data.read.files import DataFile, Files
from slimsvm.data.read.formats import table_of
from slimsvm.data.read.joined import JoinedTable, stacked_tables
from slimsvm.data.read.labelled import declared_contents
from slimsvm.data.read.labels import training_labels
from slimsvm.data.read.recordings.captures import Capture, without_padding
from slimsvm.data.read.sources import GROUP_NAME, SOURCE_ID_NAME
from slimsvm.data.read.table import check_width
from slimsvm.errors import InputError, option
from slimsvm.limits import LARGEST_UNPACKED, MOST_CHANNELS

_SEPARATORS = str.maketrans(",;|", "   ")


def line_captures(
    files: Files, options: ColumnOptions, notes: list[str], *, labelled: bool, training: bool
) -> Iterator[tuple[int, Capture]]:
    """Each capture with the index of its file. The tables' notes are added to `notes`."""
    if not 1 <= (options.channels or 0) <= MOST_CHANNELS:
        raise InputError(
            f"{option('channels', options.channels)}: there can be 1 to {MOST_CHANNELS} channels"
        )
    files = replace(files, files=[_padded(file, options) for file in files.files])
    for table in stacked_tables(files, options):
        yield from _captures(table, notes, labelled=labelled, is_all=training and len(files) == 1)
        notes += table.notes


def _padded(file: DataFile, options: ColumnOptions) -> DataFile:
    """With missing values after the shorter captures, so that its lines make a table."""
    source = file.source(options.encoding)
    if b"\0" in source.head and not source.head.startswith(BOM_UTF16_LE):
        return file  # a workbook or a Parquet file
    roughly = {len(line.translate(_SEPARATORS).split()) for line in source.lines()}
    if len(roughly - {0}) < 2:
        return file
    table = table_of(source, options)
    if table.separator is None or table.named or table.unit != "line":
        return file
    dialect = Dialect(table.separator)
    margin = f"{table.separator} \t;"
    widths = [len(dialect.cells(line.rstrip(margin))) for line in source.lines()]
    start = (table.first_line or 1) - 1
    widest = max(widths[start:], default=0)
    if len({width for width in widths[start:] if width > 1}) < 2:
        return file
    check_width(file.path, widest)
    filler = f"{table.separator}nan"
    if len(widths) * widest * len(filler) > LARGEST_UNPACKED:
        raise InputError(f"{file.path} has too many lines of unequal length: take a part")
    lines = (
        line.rstrip(margin) + filler * (widest - width) if at >= start and line.strip() else line
        for at, (line, width) in enumerate(zip(source.lines(), widths, strict=True))
    )
    content = "\n".join(lines).encode(options.encoding or "utf-8", "surrogateescape")
    return replace(file, content=lambda: content)


def _captures(
    table: JoinedTable, notes: list[str], *, labelled: bool, is_all: bool
) -> Iterator[tuple[int, Capture]]:
    """`is_all` says that the table is the whole training set, whose labels are then checked."""
    declared = declare(table, table.options, labelled=labelled)
    # Samples may be headed t_1, t_2, ..., so only a name without a number is that of a clock.
    aside = [
        name
        for name in declared.numbers
        if names_a_source_or_clock(table, name)
        and not re.search(r"\d$", name)
        and name not in declared.forced
    ]
    numbers = [name for name in declared.numbers if name not in aside]
    declared = replace(declared, numbers=numbers, texts=[*declared.texts, *aside])
    contents = declared_contents(table, declared)
    if is_all and labelled:
        training_labels(contents, declared, table.options)

    def texts(name: str) -> list[str]:
        codes, values = contents.categories(name)
        return [values[code] for code in codes]

    labels = texts(declared.label) if labelled else None
    named = [n for n in declared.texts if GROUP_NAME.fullmatch(n) or SOURCE_ID_NAME.fullmatch(n)]
    sources = {name: texts(name) for name in ([declared.group] if declared.group else named)}
    channels = table.options.channels or 1
    files = table.files_of(contents.lines)
    padding = np.full(-len(numbers) % channels, np.nan)
    skipped = []
    for row, values in enumerate(contents.readings(numbers)):
        count = len(without_padding(values[:, None]))
        # A line of full length may merely lack its last readings.
        if count % channels and (len(padding) or count < len(values) - channels):
            if table.options.skip_bad_lines:
                skipped.append(contents.place(row))
                continue
            raise InputError(
                f"{contents.place(row)} has {count:,} values, which {option('channels', channels)} "
                f"does not divide. If one is the label, name it with {option('label')}; if the "
                f"line is cut short, correct it or give {option('skip_bad_lines', True)}"
            )
        capture = Capture(
            without_padding(np.r_[values, padding].reshape(-1, channels)),
            contents.place(row),
            labels[row] if labels else None,
            sources={name: cells[row] for name, cells in sources.items()},
        )
        yield int(files[row]), capture
    if skipped:
        notes.append(f"Captures left out, as cut short: {len(skipped):,} (first {skipped[0]}).")
