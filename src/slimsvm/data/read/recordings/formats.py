"""Formats that hold whole captures: WAV, Edge Impulse's JSON, and the UEA archive's `.ts`."""

from __future__ import annotations

import io
import json
import math
import re
import struct
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from slimsvm.data.read.damage import Damage
from slimsvm.data.read.files import EDGE_IMPULSE
from slimsvm.data.read.recordings.captures import Capture
from slimsvm.data.read.recordings.ts import TS, ts_captures
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import distinct_names
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_JSON, LARGEST_UNPACKED

_WAV = re.compile(rb"(RIFF|RIFX|RF64)[\s\S]{4}WAVE")

Reader = Callable[[Source, Damage], Iterator[Capture]]
"""Gives a file's captures, and counts the lines that are none."""


def capture_reader(source: Source) -> Reader | None:
    """The reader for a file's format. None if it is a table."""
    readers = {_WAV: _wav, TS: ts_captures, EDGE_IMPULSE: _edge_impulse}
    return next((reader for start, reader in readers.items() if start.match(source.head)), None)


def _whole(source: Source, limit: int) -> bytes:
    with source.binary() as file:
        if file.seek(limit) == limit and file.read(1):
            raise InputError(f"{source.path} has over {limit:,} bytes, which is the limit")
        file.seek(0)
        return file.read()


def _wav(source: Source, _: Damage) -> Iterator[Capture]:
    from scipy.io import wavfile

    # SciPy warns of the chunks that it passes over, and fails in these ways on a damaged header.
    faults = struct.error, UnboundLocalError, ZeroDivisionError, TypeError
    with reading(source.path, *faults), warnings.catch_warnings(action="ignore"):
        rate, samples = wavfile.read(io.BytesIO(_whole(source, LARGEST_UNPACKED)))
    samples = samples[:, None] if samples.ndim == 1 else samples
    coding = f"samples of type {samples.dtype.name}"
    yield Capture(samples, str(source.path), rate=float(rate) or None, coding=coding)


def _edge_impulse(source: Source, _: Damage) -> Iterator[Capture]:
    with reading(source.path, RecursionError):
        document = json.loads(_whole(source, LARGEST_JSON))
    try:
        payload = document.get("payload", document)
        names = distinct_names([str(sensor["name"]) for sensor in payload["sensors"]])
        samples = np.array(payload["values"], float).reshape(len(payload["values"]), len(names))
        interval = float(payload["interval_ms"])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{source.path} is not as Edge Impulse saves a recording: its payload needs "
            "interval_ms, sensors with names, and values with a number for each sensor"
        ) from error
    rate = 1000 / interval if 0 < interval < math.inf else None
    yield Capture(samples, str(source.path), channels=tuple(names), rate=rate)
