"""The tables of several files as one `Table`.

Finding a file's layout takes longer than parsing a small one. So small files that start alike are
stacked into one text, which is examined and parsed once.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.column import Column
from slimsvm.data.read.files import Files, skipped_note
from slimsvm.data.read.formats import table_of
from slimsvm.data.read.source import HEAD_BYTES, Source
from slimsvm.data.read.table import Batch, BatchRequest, Table
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Ints

_PART_LINES = 2**36
"""The lines of each part are numbered on from a multiple of this."""
_NUMBER = re.compile(rb"[-+]?[\d.]+([eE][-+]?\d+)?|\b(nan|NaN|NA)\b")
_WORD = re.compile(rb"[0A-Za-z_]*[A-Za-z_][0\w]*")


@dataclass(kw_only=True)
class JoinedTable(Table):
    """Its lines are numbered through all files, and `place` names the file and its own line."""

    files: Files
    numbers_of_files: Ints
    """Indices into `files` of those that it holds."""
    starts: Ints
    """For each of those, the number before that of its first line."""
    parts: Sequence[Table] = ()

    @classmethod
    def like(cls, table: Table, **changes: Any) -> JoinedTable:
        """With a table's fields, apart from the `changes`."""
        same = {each.name: getattr(table, each.name) for each in fields(Table) if each.init}
        return cls(**same | changes)

    @property
    def path(self) -> Path:
        """That of all the files."""
        return self.files.path

    @property
    def notes(self) -> tuple[str, ...]:
        """Those of all parts, without repeats."""
        notes = [note for part in self.parts for note in (*part.source.notes(), *part.remarks)]
        if self._damage.count:
            first = self.place(self._damage.first[0].line)
            notes.append(f"Bad lines left out: {self._damage.count:,} (the first is {first}).")
        return tuple(dict.fromkeys([*self.remarks, *notes]))

    def place(self, line: object) -> str:
        """A row, as messages name it."""
        number = int(str(line))
        at = np.searchsorted(self.starts, number) - 1
        file = self.files.files[self.numbers_of_files[at]]
        return f"{file.path}, {self.unit} {number - self.starts[at]}"

    def files_of(self, lines: Ints) -> Ints:
        """For each line, the index of its file."""
        return self.numbers_of_files[np.searchsorted(self.starts, lines) - 1]

    def origins(self, lines: Ints) -> list[Column]:
        """Each line's file and its folder, as if two columns named them."""
        numbers = self.files_of(lines)
        paths = [file.path for file in self.files.files]
        return [
            column_by_file("file", [str(path) for path in paths], numbers),
            column_by_file("folder", [str(path.parent) for path in paths], numbers),
        ]


def column_by_file(name: str, texts: Sequence[str], numbers: Ints) -> Column:
    """A column with one of `texts` for each file, for rows from the files with these indices."""
    codes, distinct = pd.factorize(pd.Series(texts))
    values, present = pd.factorize(codes[numbers])
    return Column(name, values.astype(float), distinct[present].tolist(), named=False)


def _small_text(source: Source) -> bytes | None:
    """All of a short file, with each line ending in \\n. None if it is long or wide or binary."""
    if len(source.head) == HEAD_BYTES or b"\0" in source.head:
        return None
    return source.head.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"


def _shape(rows: bytes) -> bytes:
    """Of the first row: where it has numbers, words and separators."""
    row = b" ".join(rows.lstrip().partition(b"\n")[0].split())
    return _WORD.sub(b"a", _NUMBER.sub(b"0", row)).replace(b", ", b",")


@dataclass
class _Stack:
    """A file, and the small ones after it whose rows can stand under its header."""

    table: Table
    numbers: list[int]
    texts: list[bytes] = field(default_factory=list)
    heading: bytes = b""
    shape: bytes | None = None
    """None if nothing can be stacked on it."""

    @classmethod
    def start(cls, table: Table, number: int, source: Source) -> _Stack:
        text = _small_text(source)
        if text is None or table.first_line is None:
            return cls(table, [number])
        rows = text.split(b"\n", table.first_line - 1)[-1]
        return cls(table, [number], [text], text[: len(text) - len(rows)], _shape(rows))

    def takes(self, number: int, source: Source) -> bool:
        """Add a file if it fits. Its heading becomes blank lines, so that its lines keep count."""
        text = _small_text(source)
        if self.shape is None or text is None or not text.startswith(self.heading):
            return False
        rows = text[len(self.heading) :]
        if not rows.isascii() or not rows.strip() or _shape(rows) != self.shape:
            return False
        self.numbers.append(number)
        self.texts.append(b"\n" * self.heading.count(b"\n") + rows)
        return True

    def joined(self, files: Files, known: Collection[str]) -> JoinedTable:
        table = self.table
        if len(self.texts) > 1:
            source = Source(table.path, table.options.encoding, b"".join(self.texts))
            table = table_of(source, table.options, known)
        lengths = [text.count(b"\n") for text in self.texts[:-1]]
        return JoinedTable.like(
            table,
            files=files,
            numbers_of_files=np.array(self.numbers),
            starts=np.cumsum([0, *lengths]),
            parts=[table],
        )


def table_with_rows(
    source: Source, options: ColumnOptions, known: Collection[str] = ()
) -> Table | None:
    """None for a file that is empty, or has only a header."""
    if not source.head.strip():
        return None
    table = table_of(source, options, known)
    if table.first_line is None:
        return table
    return table if any(map(str.strip, table.source.first_lines[table.first_line - 1 :])) else None


def stacked_tables(
    files: Files, options: ColumnOptions, known: Collection[str] = ()
) -> list[JoinedTable]:
    """A table for each run of files that are laid out alike. Empty files are left out."""
    stacks: list[_Stack] = []
    empty = []
    rows = 0
    for number, file in enumerate(files.files):
        source = file.source(options.encoding)
        if stacks and stacks[-1].takes(number, source):
            rows += source.head.count(b"\n")
        elif table := (table_of if files.single else table_with_rows)(source, options, known):
            stacks.append(_Stack.start(table, number, source))
            rows += table.expected_rows
        else:
            empty.append(file.path.name)
            continue
        stacks[-1].table.check_size(1, rows / 2)  # an estimate, so only half is counted on
    if not stacks:
        raise InputError(f"the files of {files.path} are empty")
    tables = [stack.joined(files, known) for stack in stacks]
    tables[0].remarks = (*files.notes, *skipped_note("as empty", empty))
    return tables


def _own_names(part: Table, model: Table) -> dict[str, str]:
    """For each of the `model` table's columns that a part has, the part's name for it."""
    if not (part.named and model.named) and not part.sparse:
        if len(part.names) != len(model.names):
            raise InputError(
                f"{part.source.path} has {len(part.names)} columns, but {model.source.path} has "
                f"{len(model.names)}: all files need the same"
            )
        return dict(zip(model.names, part.names, strict=True))
    spellings = {name.casefold(): name for name in part.names} | {name: name for name in part.names}
    found = {name: spellings.get(name, spellings.get(name.casefold())) for name in model.names}
    return {name: own for name, own in found.items() if own}


def _check_same_columns(part: Table, model: Table, own: dict[str, str]) -> None:
    ignored = {name.casefold() for name in model.options.ignore}
    for has, lacks, shared in ((model, part, {*own}), (part, model, {*own.values()})):
        for name in has.names:
            if name not in shared and name.casefold() not in ignored:
                raise InputError(
                    f"{has.source.path} has a column {name!r}, but {lacks.source.path} has none: "
                    f"all files need the same, unless {option('ignore', name)} drops it"
                )


def joined_table(files: Files, options: ColumnOptions, known: Collection[str] = ()) -> JoinedTable:
    """All files' rows under the first header. Columns are matched by name where they have names.

    `known` are the names of a model's features. A file that has them all may lack other columns.
    """
    parts = stacked_tables(files, options, known)
    if len(parts) == 1:
        return parts[0]
    model = next((part for part in parts if part.named), parts[0])
    if model.sparse:
        model = max(parts, key=lambda part: len(part.names))
    own_names = [_own_names(part, model) for part in parts]
    for part, own in zip(parts, own_names, strict=True):
        lacks_only_zeros = part.sparse and {*part.names} <= {*model.names}
        if not lacks_only_zeros and not (known and {*known} <= {*own}):
            _check_same_columns(part, model, own)
    reordered = any(
        part.named and [*own.values()] != part.names
        for part, own in zip(parts, own_names, strict=True)
    )
    if reordered and (bare := [part for part in parts if not part.named]):
        raise InputError(
            f"{bare[0].source.path} has no header, and the other files' columns differ in order: "
            "give it one"
        )

    def read(request: BatchRequest) -> Iterator[Batch]:
        for at, (part, own) in enumerate(zip(parts, own_names, strict=True)):
            start = at * _PART_LINES
            texts = [own[name] for name in request.texts if name in own]
            for batch in part.read(replace(request, texts=texts)):
                cells = batch.cells
                if not part.sparse:
                    cells = cells[[*own.values()]].set_axis([*own], axis=1)
                cells = cells.reindex(columns=model.names, fill_value=0 if part.sparse else np.nan)
                bad = [replace(each, line=each.line + start) for each in batch.bad]
                yield Batch(cells.set_axis(cells.index.astype(np.int64) + start), bad)

    return JoinedTable.like(
        model,
        read=read,
        expected_rows=sum(part.expected_rows for part in parts),
        remarks=parts[0].remarks,
        files=files,
        numbers_of_files=np.concatenate([part.numbers_of_files for part in parts]),
        starts=np.concatenate([part.starts + at * _PART_LINES for at, part in enumerate(parts)]),
        parts=[table for part in parts for table in part.parts],
    )
