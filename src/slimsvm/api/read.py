"""Recordings from files, for Python callers."""

from __future__ import annotations

from slimsvm.api.inputs import Files, as_paths
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read import recordings as reader
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError


def read_recordings(files: Files, options: ColumnOptions | None = None) -> Recordings:
    """Labelled recordings, as `slimsvm design` reads them.

    Parameters
    ----------
    files : A file, a folder, a zip, a list of those, or "example:watch".
    options : What is known of the columns and the rate. The rest is found from the data.
    """
    training, test = reader.read_recordings(as_paths(files, "files"), options)
    if test is not None:
        raise InputError("these files have a training and a testing folder: read each by itself")
    return training
