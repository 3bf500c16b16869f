"""LIBSVM's lines of `label index:value ...` as a `Table`."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.damage import BadLine
from slimsvm.data.read.source import Source
from slimsvm.data.read.table import Batch, BatchRequest, Table
from slimsvm.errors import InputError
from slimsvm.limits import MOST_FEATURES
from slimsvm.runtime.arrays import Floats

LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+\s+(qid:\d+\s+)?(\d+:\s*[-+.\w]+(\s+|$))+(#.*)?")
_SPACE_AFTER_COLON = re.compile(r":\s+")


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """Without comments, and without the spaces that LIBSVM allows before a value."""
    for number, line in enumerate(source.lines(), 1):
        if content := line.partition("#")[0].strip():
            spaced = ": " in content or ":\t" in content
            yield number, _SPACE_AFTER_COLON.sub(":", content) if spaced else content


def _extent(source: Source) -> tuple[range, int]:
    """The indices in use and the count of rows. Indices rise along a line, so its ends tell."""
    first = last = 1
    rows = 0
    for number, line in _lines(source):
        rows += 1
        if " 0:" in line or "\t0:" in line:
            first = 0
        index, colon, _ = line.rsplit(maxsplit=1)[-1].partition(":")
        if colon and index.isdecimal():
            last = max(last, int(index[:12]))
        if last - first + 1 > MOST_FEATURES:
            raise InputError(
                f"{source.path}, line {number}: indices from {first} to {last} are past the "
                f"limit of {MOST_FEATURES:,} features"
            )
    return range(first, last + 1), rows


def _load(lines: dict[int, str], indices: range) -> tuple[list[Floats], list[BadLine]]:
    """The good lines, in stretches as [row, feature], and the bad ones."""
    from sklearn.datasets import load_svmlight_file

    try:
        file = io.BytesIO("\n".join(lines.values()).encode())
        sparse = load_svmlight_file(file, n_features=indices.stop, zero_based=True)[0]
    except (ValueError, OverflowError):  # it names no line, so the bad ones are found by halving
        numbered = list(lines.items())
        if len(numbered) == 1:
            number, line = numbered[0]
            return [], [BadLine(number, f"{line[:60]!r} is not a label, then index:value in order")]
        half = len(numbered) // 2
        early, early_bad = _load(dict(numbered[:half]), indices)
        late, late_bad = _load(dict(numbered[half:]), indices)
        return early + late, early_bad + late_bad
    return [sparse[:, indices.start :].toarray()], []


def _batch(lines: dict[int, str], indices: range, features: list[str]) -> Batch:
    stretches, bad = _load(lines, indices)
    if not stretches:
        return Batch(pd.DataFrame(columns=[*features, "class"]), bad)
    for each in bad:
        del lines[each.line]
    values = np.concatenate(stretches) if bad else stretches[0]
    cells = pd.DataFrame(values, list(lines), features)
    cells["class"] = [line.split(maxsplit=1)[0] for line in lines.values()]
    return Batch(cells, bad)


def libsvm_table(source: Source, options: ColumnOptions) -> Table:
    """A table with the column `f7` for index 7, and the label last, as `class`."""
    indices, rows = _extent(source)
    features = [f"f{index}" for index in indices]

    def read(request: BatchRequest) -> Iterator[Batch]:
        remaining = _lines(source)
        while lines := dict(islice(remaining, request.rows)):
            yield _batch(lines, indices, features)

    names = [*features, "class"]
    return Table(source, options, names, named=False, read=read, expected_rows=rows, sparse=True)
