"""The UEA archive's `.ts` format.

Below the tags, a line is a capture: each channel's samples, then the label, with colons between.
Where the tags announce time stamps, each sample is written `(time,value)`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from slimsvm.data.read.damage import BadLine, Damage
from slimsvm.data.read.recordings.captures import Capture, without_padding
from slimsvm.data.read.recordings.dates import seconds_of
from slimsvm.data.read.recordings.rates import MixedRatesError, timing
from slimsvm.data.read.source import Source
from slimsvm.data.recordings import same_rate
from slimsvm.errors import InputError
from slimsvm.runtime.arrays import Floats

TS = re.compile(
    rb"(\xef\xbb\xbf)?(\s*+[#%].*+)*+\s*+@(problemname|timestamps|univariate|classlabel)\b", re.I
)
"""How such a file starts."""
_STAMPED_CHANNEL_END = re.compile(r"(?<=\))\s*:")
_STAMPED_SAMPLE = re.compile(r"\(([^(),]*),([^(),]*)\)")


class _BadLineError(Exception):
    """With the cause, in words."""


class _Pace(NamedTuple):
    """From one sample to the next."""

    period: float
    in_seconds: bool
    """Stamps that are plain numbers have no known unit."""


def ts_captures(source: Source, damage: Damage) -> Iterator[Capture]:
    """A file's captures. The lines that are none are counted in `damage`."""
    tags: dict[str, str] = {}
    usual: _Pace | None = None
    for number, written in enumerate(source.lines(), 1):
        line = written.strip()
        if not line or line[0] in "#%":
            continue
        if line[0] == "@":
            tag, *values = line.lower().split()
            tags[tag] = values[0] if values else ""
            if tags.get("@targetlabel") == "true":
                raise InputError(f"{source.path} has targets for regression, and no classes")
            continue
        stamped = tags.get("@timestamps") == "true"
        channels = _STAMPED_CHANNEL_END.split(line) if stamped else line.split(":")
        label = channels.pop() if tags.get("@classlabel") == "true" else None
        try:
            samples, pace = _stamped(channels) if stamped else (_samples(channels), None)
        except _BadLineError as error:
            damage.add([BadLine(number, str(error))])
            continue
        place = f"{source.path}, line {number}"
        usual = usual or pace
        if pace and usual and not same_rate(pace.period, usual.period):
            raise InputError(
                f"{place} has a sample every {pace.period:.4g}, but earlier lines have one every "
                f"{usual.period:.4g}: all recordings need one rate"
            )
        rate = float(f"{1 / usual.period:.4g}") if usual and usual.in_seconds else None
        yield Capture(without_padding(samples), place, label, rate=rate)


def _samples(channels: list[str]) -> Floats:
    """[sample, channel] from each channel's values, with commas between."""
    try:
        samples = np.array([each.replace("?", "nan").split(",") for each in channels], float).T
    except ValueError:
        samples = np.empty(0)
    if not samples.size:
        raise _BadLineError("it is not numbers, equally many for each channel, and then a label")
    return samples


def _stamped(channels: list[str]) -> tuple[Floats, _Pace | None]:
    """The samples, and their pace if there are two or more."""
    pairs = [_STAMPED_SAMPLE.findall(channel) for channel in channels]
    if any(_STAMPED_SAMPLE.sub("", channel).strip(", \t") for channel in channels):
        raise _BadLineError("it is not pairs of a time and a value, and then a label")
    samples = _samples([",".join(value for _, value in own) for own in pairs])
    stamps, *others = ([stamp.strip() for stamp, _ in own] for own in pairs)
    if any(other != stamps for other in others):
        raise _BadLineError("its channels are not sampled at the same times")
    try:
        return samples, _pace(np.array(stamps, float), in_seconds=False)
    except ValueError:
        return samples, _pace(seconds_of(pd.Series(stamps)).to_numpy(), in_seconds=True)


def _pace(times: Floats, *, in_seconds: bool) -> _Pace | None:
    uneven = _BadLineError("its times do not rise evenly")
    try:
        found = timing(times, np.arange(len(times)) == 0)
    except MixedRatesError:
        raise uneven from None
    if not np.isfinite(times).all() or np.any(found.restarts | found.gaps):
        raise uneven
    return _Pace(found.period, in_seconds) if found.period else None
