"""Telling recordings from rows of features, by a look at a few files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.column import DATE_OR_TIME
from slimsvm.data.read.columns import declare, find_column, names_a_source_or_clock, option_for
from slimsvm.data.read.files import DataFile, Files, find_files, is_collection
from slimsvm.data.read.formats import EXAMPLES, example_file
from slimsvm.data.read.joined import table_with_rows
from slimsvm.data.read.recordings.formats import capture_reader
from slimsvm.data.read.recordings.names import are_numbered, file_labels
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.data.schema import ONE_CLASS_LABELS, Schema
from slimsvm.errors import InputError

EXAMPLE_RATES = {EXAMPLES / "watch.csv.xz": 50.0}
"""The examples that are recordings, and their rates in Hz."""
_PROBED_FILES = 6
_CLASS_NAME = re.compile(
    r"(class|label|target|activity|gesture|exercise|category)(es|s|[ _].*)?", re.I
)
_LARGEST_CLASS_NUMBER = 30
_LARGEST_MARK = 10
_MOST_SIGNAL_COLUMNS = 16
_SHORTEST_BOUT = 50
_SMOOTH = 0.8
"""The correlation of neighbouring samples in a channel that follows a motion."""
_SWINGING = 0.5
"""How far below zero the correlation falls, half a period on, in a channel that vibrates."""
_JUDGED_ROWS = 200_000


def holds_recordings(paths: Sequence[Path], options: ColumnOptions | None = None) -> bool:
    """Whether the files are recordings even if no window is given.

    So are WAV, `.ts` and Edge Impulse JSON files, a capture a line, and the tables of a folder, an
    archive or several paths if they have no label column. For a one-class model, so is one such
    table if its rows look like samples.
    """
    options = options or ColumnOptions()
    if options.channels is not None:
        return True
    if len(paths) == 1 and not is_collection(paths[0]):
        if example_file(paths[0]) in EXAMPLE_RATES:
            return True
        if not paths[0].is_file():  # a look would use up a pipe
            return False
    files = find_files(paths)
    if holds_captures(files):
        return True
    training = files.split()[0]
    if len(training) > 1:
        return not has_label_column(training, options)
    if not options.anomaly or options.independent or has_label_column(training, options):
        return False
    table = table_with_rows(training.files[0].source(options.encoding), options)
    return table is not None and _starts_with_samples(table)


def _starts_with_samples(table: Table) -> bool:
    """As `looks_like_samples`, for the first rows of a table without a label column."""
    declared = declare(table, table.options, labelled=False)
    names = [name for name in declared.numbers if not names_a_source_or_clock(table, name)]
    if not names:
        return False
    X = table.numbers(table.sample, names)
    schema = Schema(tuple(names), ONE_CLASS_LABELS)
    return looks_like_samples(Dataset(schema, X, np.zeros(len(X), np.intp), np.ones(len(X))))


def _probed(files: Files) -> list[DataFile]:
    places = np.linspace(0, len(files) - 1, _PROBED_FILES).round().astype(int)
    return [files.files[at] for at in np.unique(places)]


def holds_captures(files: Files) -> bool:
    """Whether they are in a format for whole captures, and so are no tables."""
    return any(capture_reader(file.source()) for file in _probed(files))


def has_label_column(files: Files, options: ColumnOptions) -> bool:
    """Whether an option, a name or the values show one. In doubt, the user is asked."""
    if options.label:
        return True
    sources = (file.source(options.encoding) for file in _probed(files))
    tables = [table for source in sources if (table := table_with_rows(source, options))]
    if not tables:
        return False
    first = tables[0]
    tables = [table for table in tables if table.names == first.names]
    free = _free_columns(first, options)
    if first.sparse or any(name.lower() in LABEL_NAMES for name in free):
        return True
    if len(free) < 2 or options.anomaly:
        return False
    if any(map(_CLASS_NAME.fullmatch, free)):
        return True
    *others, last = free
    if any(_holds_words(tables, name) for name in others):
        return True  # reading the table asks what that column is
    in_words = _holds_words(tables, last)
    numbered = _numbers_classes(tables, last) and not _numbers_classes(tables, others[-1])
    if not in_words and not (numbered and last == first.names[-1]):
        return False
    if are_numbered(files) or _goes_with_the_names(tables, last, files):
        return True
    if in_words and all(table.sample[last].nunique() > 1 for table in tables):
        return True
    otherwise = "ignore" if in_words else "feature"
    raise InputError(
        f"the labels of {files.path} may be in its last column, {last!r}, or may be the names of "
        f"the files or folders. Give {option_for(first, 'label', last)} for the first, or "
        f"{option_for(first, otherwise, last)} for the second"
    )


def _free_columns(table: Table, options: ColumnOptions) -> list[str]:
    """Those that neither an option nor their name gives another role."""
    taken = set()
    for given in filter(None, (*options.ignore, *options.feature, options.group)):
        try:
            taken.add(find_column(table, given, "ignore"))
        except InputError:  # other files may have it, and reading them all will tell
            continue
    return [n for n in table.names if n not in taken and not names_a_source_or_clock(table, n)]


def _cells(tables: list[Table], name: str) -> pd.Series:
    """A column's first cells in each table. If all are equal, later ones are looked at."""
    cells = pd.concat([table.sample[name] for table in tables], ignore_index=True).dropna()
    if cells.nunique() == 1:
        for batch in tables[0].batches(readings=()):
            if batch[name].nunique() > 1 or not batch[name].isin(cells[:1]).any():
                return pd.concat([cells, batch[name].dropna()], ignore_index=True)
    return cells


def _holds_words(tables: list[Table], name: str) -> bool:
    """Several, as classes are. Dates are none."""
    if tables[0].sample[name].dtype.kind in "iufbmM":
        return False
    cells = _cells(tables, name).astype(str)
    words = tables[0].holds_text(cells) and not cells.str.match(DATE_OR_TIME).all()
    return bool(words and (cells.nunique() > 1 or len(tables) == 1))


def _numbers_classes(tables: list[Table], name: str) -> bool:
    """Whether it holds several small whole numbers: from 0 or 1 up, or marks out of ten."""
    values = tables[0].parsed(_cells(tables, name))[0].to_numpy(float)
    if not len(values) or np.any(values != np.rint(values)):
        return False
    if not -1 <= values.min() < values.max():
        return False
    return bool(values.max() <= (_LARGEST_CLASS_NUMBER if values.min() <= 1 else _LARGEST_MARK))


def _goes_with_the_names(tables: list[Table], column: str, files: Files) -> bool:
    """Whether a column gives the same classes as the names of the files or folders would."""
    names = dict(zip((file.path for file in files.files), file_labels(files, None)[0], strict=True))
    pairs = {(names[each.path], cell) for each in tables for cell in each.sample[column].unique()}
    return len(pairs) == len({name for name, _ in pairs}) == len({cell for _, cell in pairs})


def looks_like_samples(data: Dataset) -> bool:
    """Whether a table's rows look like consecutive samples of a signal, and not like features.

    Those have few columns and long bouts of one class. Within a bout, most columns swing about
    their mean, smoothly or with a period. Features of windows scatter or drift instead.
    """
    X, y = np.nan_to_num(data.X[:_JUDGED_ROWS]), data.y[:_JUDGED_ROWS]
    starts = np.flatnonzero(np.diff(y, prepend=-1))
    lengths = np.diff(starts, append=len(y))
    if data.independent or X.shape[1] > _MOST_SIGNAL_COLUMNS or lengths.mean() < _SHORTEST_BOUT:
        return False
    X = X[:, np.ptp(X, axis=0) > 0]
    if not X.size:
        return False
    swings = X - np.repeat(np.add.reduceat(X, starts) / lengths[:, None], lengths, axis=0)
    power = np.sum(swings**2, axis=0).clip(min=np.finfo(float).tiny)
    lags = range(1, _SHORTEST_BOUT // 2)
    correlations = np.array([np.sum(swings[lag:] * swings[:-lag], axis=0) for lag in lags]) / power
    # Rows that are merely sorted, or that drift, stay alike at all of these lags.
    smooth = (correlations[0] > _SMOOTH) & (correlations.min(axis=0) < _SMOOTH * correlations[0])
    oscillates = correlations.min(axis=0) < -_SWINGING
    return bool(np.mean(smooth | oscillates) >= 1 / 2)
