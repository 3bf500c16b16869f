"""Reading labelled signals from files, folders and zip archives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.files import Files, find_files
from slimsvm.data.read.recordings.gathered import file_captures, gathered
from slimsvm.data.read.recordings.groups import FOLDER, with_copies_together
from slimsvm.data.read.recordings.kinds import (
    EXAMPLE_RATES,
    has_label_column,
    holds_captures,
    holds_recordings,
    looks_like_samples,
)
from slimsvm.data.read.recordings.lines import line_captures
from slimsvm.data.read.recordings.rates import settled_rate
from slimsvm.data.read.recordings.samples import sample_recordings
from slimsvm.data.read.recordings.wanted import Wanted
from slimsvm.data.recordings import Recordings
from slimsvm.data.schema import Label

__all__ = [
    "find_files",
    "holds_recordings",
    "looks_like_samples",
    "read_recordings",
    "read_recordings_for",
]


def read_recordings(
    paths: Sequence[Path], options: ColumnOptions | None = None
) -> tuple[Recordings, Recordings | None]:
    """Recordings to train on, and those to test on if folders named so make a split.

    Parameters
    ----------
    paths : Files, folders and zip archives, or `example:watch`.
    options : What is known of the columns and the rate. The rest is found from the data.
    """
    options = options or ColumnOptions()
    training_files, test_files = find_files(paths).split()
    training = _read(training_files, options, None)
    if test_files is None:
        return training, None
    wanted = Wanted(
        channels=training.channels,
        named=training.named,
        labels=training.labels,
        rate=training.rate,
        group_column=training.group_column,
        label_column=training.label_column,
    )
    return training, _read(test_files, options, wanted)


def read_recordings_for(
    paths: Sequence[Path],
    channels: Sequence[str],
    named: bool,
    options: ColumnOptions | None = None,
    *,
    labels: Sequence[Label] | None = None,
    rate: float | None = None,
    group_column: str | None = None,
    label_column: str | None = None,
) -> Recordings:
    """Later recordings, with a model's channels in its order.

    Parameters
    ----------
    paths : Files, folders and zip archives.
    channels, named : As in the training recordings. Channels are matched by name if both sides
        have names, and else by position.
    labels : The model's, which `y` then indexes. Of folders named training and testing, only the
        second is then read. Without them the files need no labels, and `y` is zeros.
        Under `options.anomaly` the files keep their own labels, and need none.
    rate : The model's, in Hz. Files at another rate are refused.
    group_column, label_column : Those of the training recordings, in case these files have them.
    """
    wanted = Wanted(
        channels=tuple(channels),
        named=named,
        labels=None if labels is None else tuple(labels),
        rate=rate,
        group_column=group_column,
        label_column=label_column,
    )
    files = find_files(paths)
    return _read(files if labels is None else files.to_test(), options or ColumnOptions(), wanted)


def _read(files: Files, options: ColumnOptions, wanted: Wanted | None) -> Recordings:
    notes: list[str] = []
    needs_label_column = len(files) == 1 and not wanted and not options.anomaly
    if holds_captures(files):
        found = gathered(file_captures(files, options, notes), files, options, wanted)
    elif options.channels is not None:
        labelled = needs_label_column or has_label_column(files, options)
        lines = line_captures(files, options, notes, labelled=labelled, training=not wanted)
        found = gathered(lines, files, options, wanted)
    else:
        labelled = needs_label_column or (not wanted and has_label_column(files, options))
        found = sample_recordings(files, options, wanted, labelled=labelled)

    if wanted is None and found.group_column in (None, FOLDER):
        found = with_copies_together(found)
    if rate := EXAMPLE_RATES.get(files.files[0].path):
        found = replace(found, rate=settled_rate(rate, files.path, options, wanted))
    if missing := np.count_nonzero(np.isnan(found.samples)):
        notes.append(f"Missing values: {missing:,}.")
    labels = found.labels
    if wanted and wanted.labels and not options.anomaly:
        labels = (*wanted.labels, *labels[len(wanted.labels) :])
    return replace(found, labels=labels, notes=tuple(dict.fromkeys([*found.notes, *notes])))
