"""Labelled signals, before they are cut into windows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slimsvm.data.noise import Noise, SignalLevels
from slimsvm.data.schema import ONE_CLASS_LABELS, Label, numbered_features
from slimsvm.data.spelling import class_indices
from slimsvm.errors import InputError, option
from slimsvm.limits import LARGEST_READING, MOST_CHANNELS, MOST_CLASSES
from slimsvm.runtime.arrays import Floats, Ints

INT16 = np.iinfo(np.int16)
_SIGNAL_SAMPLES = 500_000
SAME_RATE = 0.05
"""Rates that differ by this share are one. Sensors' own oscillators are off by a few percent."""

Samples = NDArray[np.float32]
"""[sample, channel] in the file's own units, as the chip takes them. NaN is a missing one."""


def same_rate(one: float, other: float) -> bool:
    """Whether two rates differ by no more than clocks do."""
    return math.isclose(one, other, rel_tol=SAME_RATE)


def are_int16(samples: Floats) -> bool:
    """Whether all are whole numbers that an int16 holds."""
    inside = (samples >= INT16.min) & (samples <= INT16.max)
    return bool(np.all(inside & (samples == np.trunc(samples))))


@dataclass(frozen=True, eq=False, kw_only=True)
class Recordings:
    """Unbroken runs of samples at one rate, stored one after another.

    `read_recordings` makes them of files, and `from_arrays` of arrays.
    """

    samples: Samples
    y: Ints
    """[sample] indices into `labels`. The label may change within a recording."""
    bounds: Ints
    """[recording + 1] where each starts, and where the last one ends."""
    groups: Ints
    """[recording] the subject, or else the recording that it is a piece of. Numbers
    follow the order of the files."""
    group_names: tuple[str, ...]
    channels: tuple[str, ...]
    labels: tuple[Label, ...]
    rate: float | None = None
    """In Hz, if it is known."""
    group_column: str | None = None
    """That of the subjects. None if the groups are only recordings."""
    label_column: str = "class"
    named: bool = False
    """Whether the channels' names came from the files."""
    all_normal: bool = False
    """For a one-class model: the labels are only the names of files, all taken for normal."""
    notes: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        recordings: Iterable[ArrayLike],
        labels: Sequence[Label] | None = None,
        subjects: ArrayLike | None = None,
        *,
        rate: float | None = None,
        channels: Sequence[str] | None = None,
    ) -> Recordings:
        """Recordings that each have one label.

        Parameters
        ----------
        recordings : Each is [sample, channel], or [sample] for one channel. Lengths may differ.
        labels, subjects : One for each recording. No split parts a subject's recordings.
            Without labels all are normal, for a one-class model.
        rate : In Hz.
        channels : Their names.
        """
        samples, lengths = _joined(recordings)
        given = ONE_CLASS_LABELS[:1] * len(lengths) if labels is None else labels
        classes, y = _numbered(given, "label", len(lengths))
        numbers = np.arange(1, len(lengths) + 1)
        names, groups = _numbered(
            numbers if subjects is None else subjects, "subject", len(lengths)
        )
        count = samples.shape[1]
        channel_names = numbered_features(count) if channels is None else tuple(map(str, channels))
        if not len(channel_names) == len(set(channel_names)) == count:
            raise InputError(f"the recordings need {count} different channel names")
        if len(classes) > MOST_CLASSES:
            raise InputError(f"there are {len(classes):,} classes, and the limit is {MOST_CLASSES}")
        if rate is not None and not 0 < rate < math.inf:
            raise InputError(f"{option('rate', rate)}: a rate must be a positive number of Hz")
        return cls(
            samples=samples,
            y=np.repeat(y, lengths).astype(np.int16),
            bounds=np.r_[0, np.cumsum(lengths)],
            groups=groups,
            group_names=tuple(map(str, names)),
            channels=channel_names,
            labels=classes,
            rate=None if rate is None else float(rate),
            group_column=None if subjects is None else "subject",
            named=channels is not None,
        )

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def lengths(self) -> Ints:
        """[recording] in samples."""
        return np.diff(self.bounds)

    @cached_property
    def bout_bounds(self) -> Ints:
        """As `bounds`, for the stretches of one label within a recording."""
        return np.union1d(self.bounds, 1 + np.flatnonzero(np.diff(self.y)))

    @cached_property
    def are_int16(self) -> bool:
        """Whether all samples are whole numbers that an int16 holds."""
        return are_int16(self.samples)

    @property
    def signal(self) -> SignalLevels:
        """Each channel's spread and range, to which levels of noise refer."""
        some = self.samples[:: 1 + len(self.samples) // _SIGNAL_SAMPLES]
        return SignalLevels.of(some.astype(np.float64))

    def observed(self, noise: Noise | None, random: np.random.Generator) -> Recordings:
        """With one draw of the noise, if there is any. Whole numbers stay whole."""
        if noise is None:
            return self
        samples = noise(self.samples, random)
        if self.are_int16:
            samples = np.rint(samples).clip(INT16.min, INT16.max)
        return replace(self, samples=samples.astype(np.float32))

    def samples_of(self, channels: Sequence[str], *, named: bool) -> Samples:
        """With a model's channels, which go by name if both sides have names."""
        samples = self.samples
        if named and self.named:
            if missing := [name for name in channels if name not in self.channels]:
                raise InputError(f"the recordings have no channel {missing[0]!r}")
            samples = samples.take([self.channels.index(name) for name in channels], axis=1)
        if samples.shape[1] != len(channels):
            raise InputError(
                f"the recordings have {samples.shape[1]} channels, not {len(channels)}"
            )
        return samples

    def conformed(
        self,
        channels: Sequence[str],
        labels: Sequence[Label],
        *,
        named: bool,
        rate: float | None = None,
    ) -> Recordings:
        """With a model's channels and classes. Another rate than its `rate` is refused."""
        if self.rate and rate and not same_rate(self.rate, rate):
            raise InputError(
                f"the test recordings are sampled at {self.rate:g} Hz, but the training recordings "
                f"at {rate:g} Hz"
            )
        samples = self.samples_of(channels, named=named)
        classes = class_indices(self.labels, labels, "a test recording").astype(self.y.dtype)
        return replace(
            self, samples=samples, y=classes[self.y], channels=tuple(channels), labels=tuple(labels)
        )

    def recording_of(self, positions: Ints) -> Ints:
        """The recording in which each of these samples lies."""
        return np.searchsorted(self.bounds, positions, side="right") - 1

    def cut(self, starts: Ints, ends: Ints) -> Recordings:
        """The stretches from each start up to its end, as recordings of their own."""
        lengths = ends - starts
        bounds = np.r_[0, np.cumsum(lengths)]
        positions = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
        return replace(
            self,
            samples=self.samples[positions],
            y=self.y[positions],
            bounds=bounds,
            groups=self.groups[self.recording_of(starts)],
        )

    def take(self, recordings: Ints) -> Recordings:
        """Those with the given indices."""
        return self.cut(self.bounds[recordings], self.bounds[recordings + 1])


def _joined(recordings: Iterable[ArrayLike]) -> tuple[Samples, list[int]]:
    """Their samples, one recording after another, and their lengths."""
    try:
        arrays = [np.asarray(each, np.float64) for each in recordings]
        samples = np.concatenate([each[:, None] if each.ndim == 1 else each for each in arrays])
    except (TypeError, ValueError) as error:
        raise InputError(f"recordings must be numbers with equal channels: {error}") from error
    if samples.ndim != 2 or samples.shape[1] > MOST_CHANNELS:
        raise InputError(
            f"a recording must have the shape (samples, channels), with at most {MOST_CHANNELS} "
            f"channels, and not {arrays[0].shape}"
        )
    if empty := [at for at, each in enumerate(arrays) if not each.size]:
        raise InputError(f"the recording at index {empty[0]} has no samples")
    if np.any(np.abs(samples) > LARGEST_READING):
        raise InputError(f"a sample is past the limit of {LARGEST_READING:g}")
    return samples.astype(np.float32), [len(each) for each in arrays]


def _numbered(given: ArrayLike, what: str, count: int) -> tuple[tuple[Label, ...], Ints]:
    """The distinct labels or subjects, and each recording's index into them."""
    values = np.asarray(given)
    if values.shape != (count,):
        raise InputError(f"each of the {count:,} recordings needs one {what}")
    try:
        names, indices = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise InputError(f"a {what} is missing, or of another type than the others") from error
    if np.any(names != names):  # NaN
        raise InputError(f"a {what} is missing")
    return tuple(names.tolist()), indices
