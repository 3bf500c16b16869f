"""Formats that hold whole captures: WAV, Edge Impulse's JSON, and the UEA archive's `.ts`."""

from __future__ import annotations

import io
import json
import math
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from slimsvm.data.read.damage import BadLine, Damage
from slimsvm.data.read.files import EDGE_IMPULSE
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import distinct_names
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_JSON, LARGEST_UNPACKED

_WAV = re.compile(rb"(RIFF|RIFX|RF64)[\s\S]{4}WAVE")
_TS = re.compile(
    rb"(\xef\xbb\xbf)?(\s*+[#%].*+)*+\s*+@(problemname|timestamps|univariate|classlabel)\b", re.I
)


@dataclass(frozen=True, eq=False)
class Capture:
    """One unbroken recording of one class."""

    samples: np.typing.NDArray[np.number]
    """[sample, channel]"""
    place: str
    """Its file and perhaps its line, for messages."""
    label: str | None = None
    """If the file states it."""
    channels: tuple[str, ...] | None = None
    rate: float | None = None
    coding: str = "numbers"
    """Captures that differ in this differ in scale."""
    sources: dict[str, str] = field(default_factory=dict)
    """What other columns say of where it comes from."""


Reader = Callable[[Source, Damage], Iterator[Capture]]
"""Gives a file's captures, and counts the lines that are none."""


def capture_reader(source: Source) -> Reader | None:
    """The reader for a file's format. None if it is a table."""
    readers = {_WAV: _wav, _TS: _ts, EDGE_IMPULSE: _edge_impulse}
    return next((reader for start, reader in readers.items() if start.match(source.head)), None)


def without_padding(samples: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.float64]:
    """Without the missing samples that fill a short capture up to the others' length."""
    present = np.flatnonzero(~np.isnan(samples).all(axis=1))
    return samples[: present[-1] + 1 if len(present) else 0]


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


def _ts(source: Source, damage: Damage) -> Iterator[Capture]:
    """Below the tags, a line is a capture: each channel's samples, then the label, with colons."""
    tags: dict[str, str] = {}
    for number, written in enumerate(source.lines(), 1):
        line = written.strip()
        if not line or line[0] in "#%":
            continue
        if line[0] == "@":
            tag, *values = line.lower().split()
            tags[tag] = values[0] if values else ""
            _check_tags(source, tags)
            continue
        channels = line.split(":")
        label = channels.pop() if tags.get("@classlabel") == "true" else None
        try:
            values_of = [channel.replace("?", "nan").split(",") for channel in channels]
            samples = np.array(values_of, float, ndmin=2).T
        except ValueError:
            samples = np.empty((0, 0))
        if samples.size:
            yield Capture(without_padding(samples), f"{source.path}, line {number}", label)
        else:
            cause = "it is not numbers, equally many for each channel, and then a label"
            damage.add([BadLine(number, cause)])


def _check_tags(source: Source, tags: dict[str, str]) -> None:
    if tags.get("@targetlabel") == "true":
        raise InputError(f"{source.path} has targets for regression, and no classes")
    if tags.get("@timestamps") == "true":
        raise InputError(
            f"{source.path} has a time with each value, which is not read: save it without them, "
            "or as CSV with a time column"
        )
