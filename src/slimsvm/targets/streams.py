"""Made-up streams of samples, which the self-test's C can make again from a few numbers."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from slimsvm.data.recordings import INT16
from slimsvm.data.splits import rank_in_class
from slimsvm.limits import MOST_WINDOW
from slimsvm.model.flags import Flag
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.front.sampler import LARGEST_LIMIT, Sampler
from slimsvm.model.front.signals import Channel
from slimsvm.model.front.stateful import Smooth
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints

# The linear congruential generator of Numerical Recipes.
MULTIPLIER = 1664525
INCREMENT = 1013904223
WAVE_BITS = 13
"""A wave runs from -2^13 to 2^13, so that times a channel's reach it fits in 31 bits."""
NAN_BITS = 0x7FC00000
NAN_EVERY = 5
"""In a stream of random bits, each so many samples of floats are NaN."""
_QUIETS = 2, 4, 3, 6
_SMOOTHINGS = 2, 0, 4
_MOST_TRIED_SAMPLES = 200_000
_LARGEST_WAVE = 2.0**125
"""Four times this, which the loudest stream may reach, is still a float32."""


class Waveform(IntEnum):
    """What a made-up stream looks like."""

    NOISE = 0
    SQUARE = 1
    BITS = 2
    """Any bit pattern at all."""


@dataclass(frozen=True, kw_only=True)
class MadeUpStream:
    """A stream's recipe. front/selftest.c.jinja follows it too.

    Parameters
    ----------
    waveform : What it looks like.
    seed : Of the noise. Of a square wave, the samples in half a period; 0 never turns.
    quiet : 0 reaches twice as far as each channel's range, and each step more halves that.
    smoothing : The shift of a low-pass filter on the wave; 0 for none.
    """

    waveform: Waveform
    seed: int
    quiet: int = 0
    smoothing: int = 0

    def samples(self, sampler: Sampler, length: int) -> Floats:
        """[sample, channel] float32."""
        channels = len(sampler.offsets)
        random = _random_words(self.seed, length * channels).reshape(length, channels)
        if self.waveform is Waveform.BITS:
            return _any_samples(random, whole=sampler.whole)
        if self.waveform is Waveform.NOISE:
            wave = (random >> (31 - WAVE_BITS)).astype(np.int32) - 2**WAVE_BITS
        else:
            times = np.arange(length)[:, None] + np.arange(channels)
            is_high = times // self.seed % 2 == 1 if self.seed else np.zeros(times.shape, bool)
            wave = np.where(is_high, 2**WAVE_BITS, -(2**WAVE_BITS)).astype(np.int32)
        if self.smoothing:
            bounds = np.arange(channels + 1) * length
            smooth = Smooth(Channel(0), self.smoothing).evaluate([wave.T.ravel()], bounds)
            wave = smooth.reshape(channels, length).T
        middle, reach, step = scales(sampler)
        steps = middle + (wave * reach >> (WAVE_BITS - 1 + self.quiet))
        if sampler.whole:
            steps = steps.clip(INT16.min, INT16.max)
        return np.asarray(steps.astype(np.float32) * step)


EXTREME_STREAMS = (
    MadeUpStream(waveform=Waveform.SQUARE, seed=0),
    MadeUpStream(waveform=Waveform.BITS, seed=1),
    MadeUpStream(waveform=Waveform.SQUARE, seed=1),
    MadeUpStream(waveform=Waveform.SQUARE, seed=7, quiet=1),
)
"""The first is stuck at the end of the range, which as a rule makes the slowest push."""


def scales(sampler: Sampler) -> tuple[Ints, Ints, Floats]:
    """[channel] the middle of the range and half its width, in steps; and a step, as float32."""
    low, high = sampler.span()
    if not sampler.whole:
        # A wave is even, so on a compressed channel it takes steps that reach the range's far end.
        far_end = np.maximum(-low, high).clip(max=_LARGEST_WAVE)
        far_exponents = np.floor(np.log2(sampler.limit / far_end)).astype(np.int64)
        far_exponents = far_exponents.clip(max=sampler.exponents)
        compressed = sampler.octave_bits > 0
        step = np.ldexp(np.float32(1), -np.where(compressed, far_exponents, sampler.exponents))
        return np.where(compressed, 0, sampler.offsets), np.full(len(step), sampler.limit), step
    middle = np.rint((low + high) / 2).clip(INT16.min, INT16.max)
    reach = np.ceil((high - low) / 2).clip(max=LARGEST_LIMIT)
    return middle.astype(np.int64), reach.astype(np.int64), np.ones(len(low), np.float32)


def _random_words(seed: int, count: int) -> Ints:
    """After n steps the generator is at a^n seed + c (1 + a + ... + a^(n - 1)), modulo 2^32."""
    powers = np.cumprod(np.r_[1, np.full(count, MULTIPLIER)], dtype=np.uint32)
    sums = np.cumsum(powers[:-1], dtype=np.uint32)
    return np.asarray(powers[1:] * np.uint32(seed) + sums * np.uint32(INCREMENT))


def _any_samples(random: Ints, *, whole: bool) -> Floats:
    if whole:
        return np.asarray((random >> 16).astype(np.float32) + INT16.min)
    bits = random.copy()
    bits[NAN_EVERY - 1 :: NAN_EVERY] = NAN_BITS
    return bits.view(np.float32)


def stream_length(front_end: FrontEnd) -> int:
    """Samples enough that the state of the first window is used again, if the hop allows."""
    open_windows = math.ceil(front_end.window / front_end.hop)
    return front_end.window + open_windows * min(front_end.hop, MOST_WINDOW)


def ordinary_streams(model: IntegerModel, front_end: FrontEnd, count: int) -> list[MadeUpStream]:
    """Up to `count` kinds of noise: those that the model knows best, and of different classes."""
    recipes = itertools.product(_SMOOTHINGS, _QUIETS)
    streams = [
        MadeUpStream(waveform=Waveform.NOISE, seed=seed, quiet=quiet, smoothing=smoothing)
        for seed, (smoothing, quiet) in enumerate(recipes, start=1)
    ]
    streams = streams[: max(count, _MOST_TRIED_SAMPLES // front_end.window)]
    windows = [stream.samples(front_end.sampler, front_end.window) for stream in streams]
    answers = model.decisions(np.vstack(windows), np.arange(len(windows) + 1) * front_end.window)
    order = np.lexsort((rank_in_class(answers.classes), answers.flags & Flag.FAR.value))
    return [streams[at] for at in order[:count]]
