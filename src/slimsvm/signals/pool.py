"""The features from which a design picks. None needs a buffer of samples or an FFT.

Each channel runs through one-pole filters in a row, each about an octave below the last. The
differences of neighbours are bands, of which all but the first two need only every few samples.
Features are levels and extremes of the channel; the size, peak, lopsidedness and zero crossings of
each band; the rhythm of a band's size; narrow bands, a third of an octave apart; how often two
bands differ in sign, which gives the phase between two channels or two octaves; and, where windows
start with the event, the course over time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.signals import (
    RESONANCE_BITS,
    BelowZero,
    Channel,
    Difference,
    Negative,
    Opposed,
    Previous,
    Resonance,
    Signal,
    Size,
    Smooth,
    Thinned,
    in_order,
)
from slimsvm.model.prices import Prices

MOST_BANDS = 9
SMOOTHED = 2
"""Extremes are also taken after so many filters, which one spike does not pass."""
RHYTHM_BANDS = 0, 2
RHYTHM_WINDOW = 64
"""The shortest window in which a band's size has a rhythm to speak of."""
NARROW_BANDS_AN_OCTAVE = 3
HIGHEST_NARROW_BAND = 0.45
"""In cycles a sample."""
NARROW_OCTAVES = 6
NARROW_QUALITY = 8
"""A narrow band's frequency over its width, where the window is long enough to resolve that."""
MOST_DAMPING = 0.2
HIGHEST_THINNED_BAND = 0.06
"""The second filter still passes this, and thinned samples still hold it."""
STRIDES = 4, 3, 5, 2
"""The first that divides the window and the hop thins the samples for the slow bands."""
SHORTEST_THINNED_WINDOW = 32
ALL_PAIRS_UP_TO = 6
"""With more channels, each is paired only with the next few."""
PARTS = 32
"""Stretches of the window begin and end at multiples of this part."""
FEWEST_STRETCH_SAMPLES = 3
COARSE_STRETCHES = 8
"""Bands are followed over so many stretches at most; levels over up to `PARTS`."""

FEATURE_BYTES = 20
"""Of a feature's entries in the front end's and the classifier's tables."""
ACCUMULATOR_INSTRUCTIONS = 3.5
INSTRUCTION_BYTES = 2.5
RUNNING_BYTES = 4
"""What an instruction on every sample is worth in flash, on top of the flash that it takes."""

Entry = tuple[str, Feature]
"""A feature's description, and the feature."""


@dataclass(frozen=True)
class Pool:
    """Lays out the features for one window.

    Parameters
    ----------
    channels : Their names.
    window, hop : In samples.
    rate : In Hz, for the descriptions, if it is known.
    limit : The largest code of a sample.
    aligned : Whether each window starts with its event, so that its course over time counts.
    """

    channels: Sequence[str]
    window: int
    hop: int
    rate: float | None
    limit: int
    aligned: bool

    @cached_property
    def stride(self) -> int:
        """The slow bands run on every so many samples."""
        fitting = (stride for stride in STRIDES if math.gcd(self.window, self.hop) % stride == 0)
        return next(fitting, 1) if self.window >= SHORTEST_THINNED_WINDOW else 1

    def entries(self) -> dict[str, Feature]:
        """Every feature, by its description in plain words."""
        entries: list[Entry] = []
        for index, name in enumerate(self.channels):
            entries += ((f"{name}: {words}", feature) for words, feature in self._of_channel(index))
        for first, second in combinations(range(len(self.channels)), 2):
            if len(self.channels) <= ALL_PAIRS_UP_TO or second - first <= 2:
                entries += self._of_pair(first, second)
        described: dict[str, Feature] = {}
        # In this order the C needs no table to find them.
        for words, feature in sorted(entries, key=lambda entry: entry[1].rank):
            while words in described:  # channels may be named so that two descriptions are equal
                words += "'"
            described[words] = feature
        return described

    @property
    def _band_count(self) -> int:
        """The slowest filter settles within about a window."""
        return int(np.clip(math.log2(self.window) - 1, min(1, self.window - 1), MOST_BANDS))

    def _shift(self, level: int) -> int:
        """Of the filter that makes this level. A thinned one needs less for the same octave."""
        return level if level <= SMOOTHED else level - round(math.log2(self.stride))

    def _lows(self, channel: int) -> list[Signal]:
        """The channel and its first two filters, on every sample."""
        lows: list[Signal] = [Channel(channel)]
        for level in range(1, min(SMOOTHED, self._band_count) + 1):
            lows.append(Smooth(lows[-1], level))
        return lows

    def _thin_lows(self, channel: int) -> list[Signal]:
        """The whole cascade, on the thinned samples."""
        lows = self._lows(channel)
        if self.stride > 1:
            lows = [Thinned(low, self.stride) for low in lows]
        for level in range(len(lows), self._band_count + 1):
            lows.append(Smooth(lows[-1], self._shift(level)))
        return lows

    def _bands(self, channel: int) -> list[Signal]:
        """All, on the thinned samples. Those still tell a high band's size and sign, if roughly."""
        return [Difference(*pair) for pair in pairwise(self._thin_lows(channel))]

    def _high_bands(self, channel: int) -> list[Signal]:
        """The first two, on every sample."""
        return [Difference(*pair) for pair in pairwise(self._lows(channel))]

    def _exact_bands(self, channel: int) -> list[Signal]:
        """Each on as many samples as it needs."""
        return [*self._high_bands(channel), *self._bands(channel)[SMOOTHED:]]

    def _sum(self, signal: Signal, *, logarithmic: bool = False) -> Feature:
        return Feature(signal, Statistic.SUM, 0, self.window, logarithmic)

    def _max(self, signal: Signal, *, logarithmic: bool = False) -> Feature:
        return Feature(signal, Statistic.MAX, 0, self.window, logarithmic)

    def _size(self, signal: Signal) -> Feature:
        return self._sum(Size(signal), logarithmic=True)

    def _of_channel(self, channel: int) -> Iterator[Entry]:
        code, lows, bands = Channel(channel), self._thin_lows(channel), self._bands(channel)
        if self.window == 1:
            yield "value", self._sum(code)
            return
        yield "mean", self._sum(code)
        yield "maximum", self._max(code)
        yield "minimum", self._max(Negative(code))
        if len(lows) > SMOOTHED:
            yield "smoothed maximum", self._max(lows[SMOOTHED])
            yield "smoothed minimum", self._max(Negative(lows[SMOOTHED]))
            yield "spread", self._size(Difference(lows[0], lows[-1]))
        exact = self._exact_bands(channel)
        for number, band in enumerate(exact):
            span = self._span(number)
            yield f"mean size, {span}", self._size(band)
            yield f"peak, {span}", self._max(Size(band), logarithmic=True)
            yield f"time below zero, {span}", self._sum(BelowZero(band))
            yield f"zero crossings, {span}", self._sum(Opposed(band, Previous(band)))
            if band != bands[number]:
                yield f"rough mean size, {span}", self._size(bands[number])
            for lower in range(number + 1, min(number + 3, len(bands))):
                own = exact if lower < SMOOTHED else bands
                words = f"opposite signs, {span} and {self._span(lower)}"
                yield words, self._sum(Opposed(own[number], own[lower]))
        if self.window >= RHYTHM_WINDOW:
            yield from self._rhythms(exact)
        yield from self._narrow_bands(code, lows[min(SMOOTHED, len(lows) - 1)])
        if self.aligned:
            yield from self._course(code, exact)

    def _rhythms(self, bands: list[Signal]) -> Iterator[Entry]:
        """A bearing's fault or a footstep shows as beats in the size of a higher band."""
        for number in RHYTHM_BANDS:
            shift = number + 2 - round(math.log2(bands[number].stride))
            envelope = Smooth(Size(bands[number]), shift)
            beats = Difference(envelope, Smooth(envelope, shift + 2))
            span = self._span(number)
            yield f"depth of beats, {span}", self._size(beats)
            yield f"rate of beats, {span}", self._sum(Opposed(beats, Previous(beats)))
            yield f"time between beats, {span}", self._sum(BelowZero(beats))

    def _narrow_bands(self, channel: Signal, smoothed: Signal) -> Iterator[Entry]:
        """Each is fed a slope, which has no level for it to let through."""
        one = 1 << RESONANCE_BITS
        for step in range(min(self._band_count - 1, NARROW_OCTAVES) * NARROW_BANDS_AN_OCTAVE):
            frequency = HIGHEST_NARROW_BAND * 2 ** (-step / NARROW_BANDS_AN_OCTAVE)
            thin = smoothed.stride > 1 and frequency < HIGHEST_THINNED_BAND
            source = smoothed if thin else channel
            slope = Difference(source, Previous(source))
            angle = 2 * math.pi * frequency * source.stride
            resolved = 2 * source.stride / self.window
            damping = min(max(angle / NARROW_QUALITY / 2, resolved), MOST_DAMPING)
            radius = 1 - damping
            # At its frequency, slope and resonator together then have a gain of about 1.
            gain = 2 * damping * max(math.cos(angle / 2), 0.2)
            resonance = Resonance(
                slope,
                turn=round(2 * radius * math.cos(angle) * one),
                decay=round(radius**2 * one),
                gain=max(1, round(gain * one)),
                limit=self.limit,
            )
            yield f"mean size, near {self._frequency(frequency)}", self._size(resonance)

    def _course(self, channel: Signal, bands: list[Signal]) -> Iterator[Entry]:
        """Over halves, quarters and so on, each also moved by half of its length."""
        for count in (2, 4, 8, 16, PARTS):
            if self.window < FEWEST_STRETCH_SAMPLES * count:
                break
            width = PARTS // count
            for first in range(0, PARTS - width + 1, max(1, width // 2)):
                begin = self.window * first // PARTS
                end = self.window * (first + width) // PARTS
                when = f"samples {begin + 1} to {end}"
                yield f"mean, {when}", Feature(channel, Statistic.SUM, begin, end)
                if count > COARSE_STRETCHES or first % width:
                    continue
                for number, band in enumerate(bands[:4]):
                    since, until = (at - at % band.stride for at in (begin, end))
                    where = f"{self._span(number)}, samples {since + 1} to {until}"
                    if since < until and number % 2:
                        yield f"rise, {where}", Feature(band, Statistic.SUM, since, until)
                    elif since < until:
                        size = Feature(Size(band), Statistic.SUM, since, until, logarithmic=True)
                        yield f"mean size, {where}", size

    def _of_pair(self, first: int, second: int) -> Iterator[Entry]:
        """The next lower band lags, so signs against it tell which channel leads."""
        bands = {channel: self._bands(channel) for channel in (first, second)}
        both = f"{self.channels[first]} and {self.channels[second]}"
        for number, pair in enumerate(zip(bands[first], bands[second], strict=True)):
            span = self._span(number)
            yield f"{both}: opposite signs, {span}", self._sum(Opposed(*pair))
            if not 0 < number < self._band_count - 1:
                continue
            for leader, other in ((first, second), (second, first)):
                names = f"{self.channels[leader]} and earlier {self.channels[other]}"
                lagged = Opposed(bands[leader][number], bands[other][number + 1])
                yield f"{names}: opposite signs, {span}", self._sum(lagged)

    def _cutoff(self, level: int) -> float:
        """In cycles a sample. A filter with the shift k passes up to -ln(1 - 2^-k) / (2 pi)."""
        if level == 0:
            return 0.5
        stride = self.stride if level > SMOOTHED else 1
        return -math.log(1 - 2.0 ** -self._shift(level)) / (2 * math.pi * stride)

    def _span(self, band: int) -> str:
        low, high = self._cutoff(band + 1), self._cutoff(band)
        if self.rate:
            return f"{_rounded(low * self.rate)} to {_rounded(high * self.rate)} Hz"
        return f"periods of {_rounded(1 / high)} to {_rounded(1 / low)} samples"

    def _frequency(self, cycles: float) -> str:
        if self.rate:
            return f"{_rounded(cycles * self.rate)} Hz"
        return f"a period of {_rounded(1 / cycles)} samples"


def _rounded(value: float) -> str:
    """To two digits, without an exponent."""
    return np.format_float_positional(value, 2, unique=False, fractional=False, trim="-")


def prices_of(features: Sequence[Feature]) -> Prices:
    """The parts are the signals, and an accumulator for each statistic of one."""
    parts: dict[object, float] = {}
    needed = []
    for feature in features:
        own: dict[object, float] = {
            signal: _price(signal.instructions, signal) for signal in in_order([feature.signal])
        }
        own[feature.signal, feature.statistic] = _price(ACCUMULATOR_INSTRUCTIONS, feature.signal)
        parts |= own
        needed.append(own)
    places = {part: at for at, part in enumerate(parts)}
    needs = np.zeros((len(features), len(parts)), bool)
    for row, own in zip(needs, needed, strict=True):
        row[[places[part] for part in own]] = True
    return Prices(FEATURE_BYTES, needs, np.array(list(parts.values()), np.float64))


def _price(instructions: float, signal: Signal) -> float:
    return instructions * (INSTRUCTION_BYTES + RUNNING_BYTES / signal.stride)
