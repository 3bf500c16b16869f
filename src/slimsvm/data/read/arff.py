"""Weka's ARFF as a `Table`.

Weka has one rule for words throughout: commas and white space separate them, either quote
protects them, braces stand alone, and `%` starts a comment. SciPy's reader takes neither
strings nor sparse rows.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.damage import BadLine
from slimsvm.data.read.source import UNREADABLE, Source, unreadable_cause
from slimsvm.data.read.table import Batch, BatchRequest, Table, check_width, distinct_names
from slimsvm.errors import InputError

_WORD = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[^\s,{}%'"]+|[{}'"]""", re.ASCII)
_NOT_PLAIN = re.compile(r"""[^ -~\t]|['"%{}]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC_TYPES = ("numeric", "real", "integer")
"""Weka reads all three as reals."""


class _LineError(Exception):
    """Why a line cannot be read."""


@dataclass(frozen=True)
class _Attribute:
    name: str
    numeric: bool = False
    values: dict[str, None] | None = None
    """Those of a nominal attribute, in order."""

    @property
    def absent(self) -> str | None:
        """What a sparse row leaves out."""
        return "0" if self.numeric else next(iter(self.values or ()), None)


def _words(line: str) -> list[str]:
    """With their quotes, since those tell a value from a brace or a missing value."""
    if not _NOT_PLAIN.search(line):
        return line.replace(",", " ").split()
    words = [word for word in _WORD.findall(line) if word[0] != "%"]
    if "'" in words or '"' in words:
        raise _LineError("a quote is not closed")
    if any(map(UNREADABLE.search, words)):
        raise _LineError(unreadable_cause())
    return words


def _unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), word[1:-1])


def _attribute(words: list[str]) -> _Attribute:
    """From the words after `@attribute`. A range or a date's format may follow the type."""
    if len(words) < 2:
        raise _LineError("an attribute needs a name and a type")
    name = _unquoted(words[0])
    kind = words[1].lower().partition("[")[0]
    if kind in _NUMERIC_TYPES:
        return _Attribute(name, numeric=True)
    if kind in ("string", "date"):
        return _Attribute(name)
    if kind != "{":
        raise _LineError(f"attributes of type {words[1][:40]!r} are not read")
    if "}" not in words:
        raise _LineError(f"the values of {name!r} do not end in a brace")
    return _Attribute(name, values=dict.fromkeys(map(_unquoted, words[2 : words.index("}")])))


def _header(source: Source) -> tuple[list[_Attribute], int]:
    """The attributes, and the number of the line `@data`."""
    attributes: list[_Attribute] = []
    for number, line in enumerate(source.lines(), 1):
        try:
            keyword, *words = _words(line) or [""]
            if keyword.lower() == "@attribute":
                attributes.append(_attribute(words))
                check_width(source.path, len(attributes))
            elif keyword.lower() == "@data" and attributes:
                return attributes, number
            elif keyword and keyword.lower() != "@relation":
                raise _LineError(f"@attribute was expected, not {keyword[:40]!r}")
        except _LineError as error:
            raise InputError(f"{source.path}, line {number}: {error}") from None
    raise InputError(f"{source.path} has no line @data")


class _DataLines:
    """The lines below `@data`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.attributes, self.header_lines = _header(source)
        self.names = distinct_names([attribute.name for attribute in self.attributes])
        self.absent = [attribute.absent for attribute in self.attributes]
        self.worded = [at for at, each in enumerate(self.attributes) if not each.numeric]

    def _sparse(self, words: list[str]) -> list[str | None]:
        """From `{index value, ...}`."""
        if words[-1] != "}" or len(words) % 2:
            raise _LineError("a sparse row must be pairs of an index and a value, in braces")
        row = self.absent.copy()
        for index, word in zip(words[1:-1:2], words[2:-1:2], strict=True):
            if not index.isdecimal() or int(index[:12]) >= len(row):
                raise _LineError(f"there is no attribute with the index {index[:20]!r}")
            row[int(index)] = None if word == "?" else _unquoted(word)
        return row

    def _row(self, words: list[str]) -> list[str | None]:
        if len(words) > 3 and words[-3] == "{" and words[-1] == "}":
            words = words[:-3]  # the row's weight
        if words[0] == "{":
            row = self._sparse(words)
        elif len(words) == len(self.names):
            row = [None if word == "?" else _unquoted(word) for word in words]
        else:
            raise _LineError(f"it has {len(words)} values for {len(self.names)} attributes")
        for at in self.worded:
            values, value = self.attributes[at].values, row[at]
            if values is not None and value is not None and value not in values:
                raise _LineError(
                    f"{value[:60]!r} is not found among the values of {self.names[at]!r}"
                )
        return row

    def _frame(self, rows: dict[int, list[str | None]], request: BatchRequest) -> pd.DataFrame:
        cells = np.array(list(rows.values()), object).reshape(len(rows), len(self.names))
        columns = dict(zip(self.names, cells.T, strict=True))
        for name, attribute in zip(self.names, self.attributes, strict=True):
            if attribute.numeric and name not in request.texts:
                with suppress(ValueError):  # the table finds the text, and names its line
                    columns[name] = columns[name].astype(float)
        return pd.DataFrame(columns, index=list(rows))

    def read(self, request: BatchRequest) -> Iterator[Batch]:
        lines = islice(enumerate(self.source.lines(), 1), self.header_lines, None)
        while some := list(islice(lines, request.rows)):
            rows, bad = {}, []
            for number, line in some:
                try:
                    if words := _words(line):
                        rows[number] = self._row(words)
                except _LineError as error:
                    bad.append(BadLine(number, str(error)))
            yield Batch(self._frame(rows, request), bad)


def arff_table(source: Source, options: ColumnOptions) -> Table:
    """A table of dense or sparse rows. Their weights are not used."""
    rows = _DataLines(source)
    # A long header says little about the length of the rows.
    expected = source.expected_lines if 2 * rows.header_lines < len(source.first_lines) else 0
    return Table(source, options, rows.names, named=True, read=rows.read, expected_rows=expected)
