"""The features from which a design picks. None needs a buffer of samples or an FFT.

They are levels and extremes of each channel; the size, peak, lopsidedness and zero crossings of
each band of its cascade; the rhythm of a band's size; narrow bands, a third of an octave apart; how
often two bands differ in sign, which gives the phase between two channels or two octaves; and,
where windows start with the event, the course over time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.pointwise import BelowZero, Difference, Negative, Opposed, Size
from slimsvm.model.front.signals import RESONANCE_BITS, Channel, Signal
from slimsvm.model.front.stateful import Previous, Resonance, Smooth
from slimsvm.signals.cascade import FULL_RATE_FILTERS, Cascade

MOST_BANDS = 9
NEIGHBOURS = 2
"""A band is paired with the next so many. So is a channel, if there are too many for all pairs."""
ALL_PAIRS_UP_TO = 6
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
PARTS = 32
"""Stretches of the window begin and end at multiples of this part."""
FEWEST_STRETCH_SAMPLES = 3
LEVEL_STRETCHES, BAND_STRETCHES = PARTS, 8
"""A channel's level, and a band's size, are followed over so many stretches at most."""
FOLLOWED_BANDS = 4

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

    def entries(self) -> dict[str, Feature]:
        """Every feature, by its description in plain words."""
        entries: list[Entry] = []
        for index, name in enumerate(self.channels):
            entries += ((f"{name}: {words}", feature) for words, feature in self._of_channel(index))
        for first, second in combinations(range(len(self.channels)), 2):
            if len(self.channels) <= ALL_PAIRS_UP_TO or second - first <= NEIGHBOURS:
                entries += self._of_pair(first, second)
        described: dict[str, Feature] = {}
        # In this order the C needs no table to find them.
        for words, feature in sorted(entries, key=lambda entry: entry[1].rank):
            if described.get(words) == feature:  # two stretches may have the same thinned samples
                continue
            while words in described:  # channels may be named so that two descriptions are equal
                words += "'"
            described[words] = feature
        return described

    def spectrum(self) -> list[Feature]:
        """Each channel's mean, and its size in every octave. Most changes show in one of them."""
        channels = range(len(self.channels))
        means = [self._sum(Channel(channel)) for channel in channels]
        return means + [self._size(band) for each in channels for band in self._cascade.bands(each)]

    @cached_property
    def _cascade(self) -> Cascade:
        """Its slowest filter settles within about a window."""
        fewest = 1 if self.window > 1 else 0
        filters = int(np.clip(math.log2(self.window) - 1, fewest, MOST_BANDS))
        fitting = (stride for stride in STRIDES if math.gcd(self.window, self.hop) % stride == 0)
        return Cascade(filters, next(fitting, 1) if self.window >= SHORTEST_THINNED_WINDOW else 1)

    def _sum(self, signal: Signal, *, logarithmic: bool = False) -> Feature:
        return Feature(signal, Statistic.SUM, 0, self.window, logarithmic)

    def _max(self, signal: Signal, *, logarithmic: bool = False) -> Feature:
        return Feature(signal, Statistic.MAX, 0, self.window, logarithmic)

    def _size(self, signal: Signal) -> Feature:
        return self._sum(Size(signal), logarithmic=True)

    def _of_channel(self, channel: int) -> Iterator[Entry]:
        code = Channel(channel)
        if self.window == 1:
            yield "value", self._sum(code)
            return
        yield "mean", self._sum(code)
        yield "maximum", self._max(code)
        yield "minimum", self._max(Negative(code))
        levels = self._cascade.thin_levels(channel)
        smoothed = levels[min(FULL_RATE_FILTERS, self._cascade.filters)]
        if self._cascade.filters >= FULL_RATE_FILTERS:  # which one spike does not pass
            yield "smoothed maximum", self._max(smoothed)
            yield "smoothed minimum", self._max(Negative(smoothed))
            yield "spread", self._size(Difference(levels[0], levels[-1]))
        bands = self._cascade.bands(channel)
        yield from self._of_bands(bands, self._cascade.thin_bands(channel))
        if self.window >= RHYTHM_WINDOW:
            yield from self._rhythms(bands)
        yield from self._narrow_bands(code, smoothed)
        if self.aligned:
            yield from self._course(code, bands)

    def _of_bands(self, bands: list[Signal], thin: list[Signal]) -> Iterator[Entry]:
        for number, band in enumerate(bands):
            span = self._span(number)
            yield f"mean size, {span}", self._size(band)
            yield f"peak, {span}", self._max(Size(band), logarithmic=True)
            yield f"time below zero, {span}", self._sum(BelowZero(band))
            yield f"zero crossings, {span}", self._sum(Opposed(band, Previous(band)))
            if band != thin[number]:
                yield f"rough mean size, {span}", self._size(thin[number])
            for lower in range(number + 1, len(bands))[:NEIGHBOURS]:
                own = bands if lower < FULL_RATE_FILTERS else thin
                words = f"opposite signs, {span} and {self._span(lower)}"
                yield words, self._sum(Opposed(own[number], own[lower]))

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

    def _narrow_bands(self, code: Signal, smoothed: Signal) -> Iterator[Entry]:
        octaves = min(self._cascade.filters - 1, NARROW_OCTAVES)
        for step in range(octaves * NARROW_BANDS_AN_OCTAVE):
            frequency = HIGHEST_NARROW_BAND * 2 ** (-step / NARROW_BANDS_AN_OCTAVE)
            thin = smoothed.stride > 1 and frequency < HIGHEST_THINNED_BAND
            resonance = self._resonance(smoothed if thin else code, frequency)
            yield f"mean size, near {self._frequency(frequency)}", self._size(resonance)

    def _resonance(self, source: Signal, frequency: float) -> Resonance:
        """It is fed the source's slope, which has no level for it to let through."""
        angle = 2 * math.pi * frequency * source.stride
        resolved = 2 * source.stride / self.window
        damping = min(max(angle / NARROW_QUALITY / 2, resolved), MOST_DAMPING)
        radius = 1 - damping
        # At its frequency, slope and resonator together then have a gain of about 1.
        gain = 2 * damping * max(math.cos(angle / 2), 0.2)
        one = 1 << RESONANCE_BITS
        return Resonance(
            Difference(source, Previous(source)),
            turn=round(2 * radius * math.cos(angle) * one),
            decay=round(radius**2 * one),
            gain=max(1, round(gain * one)),
            limit=self.limit,
        )

    def _course(self, code: Signal, bands: list[Signal]) -> Iterator[Entry]:
        """All stretches of one signal share a running sum, so each further one is cheap."""
        for begin, end in self._stretches(LEVEL_STRETCHES):
            yield f"mean, samples {begin + 1} to {end}", Feature(code, Statistic.SUM, begin, end)
        for number, band in enumerate(bands[:FOLLOWED_BANDS]):
            for stretch in self._stretches(BAND_STRETCHES):
                begin, end = (at - at % band.stride for at in stretch)
                if begin < end:
                    words = f"mean size, {self._span(number)}, samples {begin + 1} to {end}"
                    yield words, Feature(Size(band), Statistic.SUM, begin, end, logarithmic=True)

    def _stretches(self, most: int) -> Iterator[tuple[int, int]]:
        """Halves, quarters and so on, down to 1 / `most`, each also moved by half of its length."""
        count = 2
        while count <= min(most, self.window // FEWEST_STRETCH_SAMPLES):
            width = PARTS // count
            for first in range(0, PARTS - width + 1, max(1, width // 2)):
                yield self.window * first // PARTS, self.window * (first + width) // PARTS
            count *= 2

    def _of_pair(self, first: int, second: int) -> Iterator[Entry]:
        """The next lower band lags, so signs against it tell which channel leads."""
        bands = {channel: self._cascade.thin_bands(channel) for channel in (first, second)}
        both = f"{self.channels[first]} and {self.channels[second]}"
        for number, pair in enumerate(zip(bands[first], bands[second], strict=True)):
            span = self._span(number)
            yield f"{both}: opposite signs, {span}", self._sum(Opposed(*pair))
            if not 0 < number < self._cascade.filters - 1:
                continue
            for leader, other in ((first, second), (second, first)):
                names = f"{self.channels[leader]} and earlier {self.channels[other]}"
                lagged = Opposed(bands[leader][number], bands[other][number + 1])
                yield f"{names}: opposite signs, {span}", self._sum(lagged)

    def _span(self, band: int) -> str:
        low, high = self._cascade.cutoff(band + 1), self._cascade.cutoff(band)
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
