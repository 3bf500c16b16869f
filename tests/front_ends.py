"""Made-up front ends, models of recordings, and streams for them."""

from dataclasses import replace

import numpy as np
from helpers import summing_rule

from slimsvm.data.schema import Schema
from slimsvm.lower.rounding import lower, with_far_distance
from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.front.pointwise import BelowZero, Difference, Negative, Opposed, Size
from slimsvm.model.front.sampler import Sampler
from slimsvm.model.front.signals import Channel
from slimsvm.model.front.stateful import Previous, Resonance, Smooth, Thinned
from slimsvm.model.input_map import InputMap, compress
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.of_recordings import with_front_end
from slimsvm.model.widths import Widths

RESONANT_PERIOD = 8


def signal_pool(channels):
    """Every kind, and every way in which a filter can start."""
    pool = []
    for index in channels:
        x = Channel(index)
        levels = [x, Smooth(x, 1), Smooth(Smooth(x, 1), 3)]
        fast, slow = Difference(*levels[:2]), Difference(*levels[1:])
        turn = round(8192 * 0.99 * np.cos(2 * np.pi / RESONANT_PERIOD))
        ringing = Resonance(Difference(x, Previous(x)), turn, 4014, 300, 2**16)
        across = Difference(x, Channel(channels[0]))
        pool += [x, Negative(x), levels[2], fast, Size(fast), Size(slow), BelowZero(slow)]
        pool += [Opposed(fast, slow), Opposed(slow, Previous(slow)), Size(ringing)]
        pool += [Smooth(Size(fast), 4), Smooth(Size(x), 2), Previous(across), Smooth(ringing, 1)]
        pool.append(Resonance(x, -turn, 4096, 4096, 1000))
    return pool


def random_front_end(seed, window, hop=None, *, whole=False, stretches=False, channels=3, count=14):
    random = np.random.default_rng(seed)
    used = sorted(random.choice(channels, max(1, channels - 1), replace=False).tolist())
    pool = signal_pool(used)
    features = []
    for _ in range(count):
        begin, end = 0, window
        if stretches and random.random() < 0.8:
            begin, end = sorted(random.choice(window + 1, 2, replace=False).tolist())
        statistic = Statistic.MAX if random.random() < 0.3 else Statistic.SUM
        signal = pool[random.integers(len(pool))]
        features.append(Feature(signal, statistic, begin, end, bool(random.integers(2))))
    if whole:
        exponents = random.integers(-2 if seed % 2 else 0, 6, channels)
        offsets = np.ldexp(random.uniform(-500, 500, channels), exponents).astype(int)
    else:
        exponents = random.integers(-60, 60, channels)
        offsets = random.integers(-(2**18), 2**18, channels)
    limit = 5000 if whole else min(65535, 2**29 // window)
    return FrontEnd(
        channels=tuple(f"axis {index}" for index in range(channels)),
        named=True,
        rate=50.0 if seed % 2 else None,
        window=window,
        hop=hop or window,
        sampler=Sampler(
            whole=whole,
            exponents=exponents,
            offsets=offsets,
            limit=limit,
            octave_bits=[0] * channels,
        ),
        features=tuple(features),
        watched=tuple(used[: 1 + seed % 3]),
    )


def thinned(front_end, stride):
    """With every other feature on thinned samples."""

    def thin(signal):
        if isinstance(signal, Channel):
            return Thinned(Smooth(signal, 1) if signal.index % 2 else signal, stride)
        return type(signal)(*map(thin, signal.sources), *signal.constants)

    features = list(front_end.features)
    for at, feature in list(enumerate(features))[::2]:
        begin, end = feature.begin // stride * stride, -(-feature.end // stride) * stride
        features[at] = replace(feature, signal=thin(feature.signal), begin=begin, end=end)
    return replace(front_end, features=tuple(features))


def compressed(front_end, every=1):
    """With logarithmic codes on every so many channels."""
    sampler = front_end.sampler
    chosen = np.arange(len(sampler.offsets)) % every == 0
    offsets = np.where(chosen, 7, sampler.offsets)
    sampler = replace(sampler, offsets=offsets, octave_bits=np.where(chosen, 12, 0))
    return replace(front_end, sampler=sampler)


def as_samples(front_end, levels):
    """Samples for levels [sample, channel], of which -1 and 1 are the ends of the range."""
    low, high = front_end.sampler.span()
    samples = (low + high) / 2 + levels * (high - low) / 2
    if front_end.sampler.whole:
        samples = np.rint(samples).clip(-32768, 32767)
    return samples.astype(np.float32)


def noise(front_end, length, seed=0):
    """Its loudness changes from window to window."""
    random = np.random.default_rng(seed)
    count = len(front_end.channels)
    loudness = random.uniform(0.01, 0.3, (length // front_end.window + 1, count))
    loudness = np.repeat(loudness, front_end.window, axis=0)[:length]
    return as_samples(front_end, random.normal(size=(length, count)) * loudness)


def model_for(front_end, widths=None, *, classes=3, vectors=8, knees=False, rank=0, samples=None):
    """Random weights on vectors that are some of the samples' own rows."""
    random = np.random.default_rng(0)
    if samples is None:
        samples = noise(front_end, 30 * front_end.window)
    bounds = np.array([0, len(samples)])
    starts = replace(front_end, hop=front_end.window).starts(bounds)
    X = front_end.rows(samples, bounds, starts).astype(float)
    count = X.shape[1]
    knee = 2.0 ** np.round(np.log2(X.std(axis=0) + 1)) if knees else None
    seen = compress(X, knee) if knees else X
    input_map = InputMap(
        np.arange(count),
        seen.mean(axis=0),
        1 / (seen.std(axis=0) + 1),
        knee,
        matrix=random.normal(size=(rank, count)) / np.sqrt(count) if rank else None,
    )
    rule = summing_rule(classes)
    model = KernelModel(
        Schema(tuple(f"feature {at}" for at in range(count)), tuple(range(classes))),
        input_map,
        Kernel(KernelKind.GAUSSIAN, 0.7 / input_map.dimensions),
        input_map(X[random.integers(len(X), size=vectors)]),
        random.normal(size=(vectors, rule.weights_per_vector)),
        random.normal(size=rule.score_count) * 0.05,
        rule,
    )
    return with_front_end(with_far_distance(lower(model, widths or Widths(), X), X), front_end)
