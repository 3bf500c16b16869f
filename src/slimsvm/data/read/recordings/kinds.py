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
from slimsvm.data.read.columns import find_column, names_a_source_or_clock, option_for
from slimsvm.data.read.files import DataFile, Files, find_files, is_collection
from slimsvm.data.read.formats import EXAMPLES, example_file
from slimsvm.data.read.joined import table_with_rows
from slimsvm.data.read.recordings.captures import capture_reader
from slimsvm.data.read.recordings.names import are_numbered
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.errors import InputError

EXAMPLE_RATES = {EXAMPLES / "watch.csv.xz": 50.0}
"""The examples that are recordings, and their rates in Hz."""
_PROBED_FILES = 6
_CLASS_NAME = re.compile(
    r"(class|label|target|activity|gesture|exercise|category)(es|s|[ _].*)?", re.I
)
_LARGEST_CLASS_NUMBER = 30
_MOST_SIGNAL_COLUMNS = 16
_SHORTEST_BOUT = 50
_SMOOTH = 0.8
"""The correlation of neighbouring samples in a channel that follows a motion."""
_JUDGED_ROWS = 200_000


def holds_recordings(paths: Sequence[Path], options: ColumnOptions | None = None) -> bool:
    """Whether the files are recordings even if no window is given.

    So are WAV, `.ts` and Edge Impulse JSON files, a capture a line, and the tables of a folder, an
    archive or several paths if they have no label column.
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
    return len(training) > 1 and not has_label_column(training, options)


def _probed(files: Files) -> list[DataFile]:
    places = np.linspace(0, len(files) - 1, _PROBED_FILES).round().astype(int)
    return [files.files[at] for at in np.unique(places)]


def holds_captures(files: Files) -> bool:
    """Whether they are in a format for whole captures, and so are no tables."""
    return any(capture_reader(file.source()) for file in _probed(files))


def has_label_column(files: Files, options: ColumnOptions) -> bool:
    """Whether an option, a name or the values show one. Small whole numbers are asked about."""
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
    if len(free) < 2:
        return False
    samples = [table.sample for table in tables]
    for name in free:
        if first.sample[name].dtype.kind not in "iufbmM":
            cells = pd.concat([sample[name] for sample in samples]).dropna().astype(str)
            words = first.holds_text(cells) and not cells.str.match(DATE_OR_TIME).all()
            # The first rows of every file may be of one class.
            if words and (cells.nunique() > 1 or _CLASS_NAME.fullmatch(name) or len(files) == 1):
                return True
    return _last_is_label(first, samples, free, files)


def _free_columns(table: Table, options: ColumnOptions) -> list[str]:
    """Those that neither an option nor their name gives another role."""
    taken = set()
    for given in filter(None, (*options.ignore, *options.feature, options.group)):
        try:
            taken.add(find_column(table, given, "ignore"))
        except InputError:  # other files may have it, and reading them all will tell
            continue
    return [n for n in table.names if n not in taken and not names_a_source_or_clock(table, n)]


def _last_is_label(
    table: Table, samples: list[pd.DataFrame], free: list[str], files: Files
) -> bool:
    def numbers_classes(name: str) -> bool:
        values = np.concatenate([table.parsed(each[name])[0].to_numpy(float) for each in samples])
        small = (values % 1 == 0) & (values >= -1) & (values <= _LARGEST_CLASS_NUMBER)
        return bool(small.all() and values.min() <= 1 and np.ptp(values) > 0)

    *others, last = free
    if any(map(_CLASS_NAME.fullmatch, free)):
        return True
    if last != table.names[-1] or not numbers_classes(last) or numbers_classes(others[-1]):
        return False
    if are_numbered(files) or all(each[last].nunique() == 1 for each in samples):
        return True
    raise InputError(
        f"the last column of {files.path}, {last!r}, holds a few small whole numbers. Give "
        f"{option_for(table, 'label', last)} if it is the label, or "
        f"{option_for(table, 'feature', last)} if it is a channel and the files' or folders' names "
        "are the labels"
    )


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
    oscillates = correlations.min(axis=0) < -max(1 - _SMOOTH, 5 / np.sqrt(len(X)))
    return bool(np.mean(smooth | oscillates) >= 1 / 2)
