"""Labelled signals, before they are cut into windows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slimsvm.data.noise import Noise, SignalLevels
from slimsvm.data.schema import ONE_CLASS_LABELS, Label, numbered_features
from slimsvm.data.spelling import class_indices
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_READING, MOST_CLASSES
from slimsvm.runtime.arrays import Ints

_INT16 = np.iinfo(np.int16)
_SIGNAL_SAMPLES = 500_000

Samples = NDArray[np.float32]
"""[sample, channel] in the file's own units, as the chip takes them. NaN is a missing one."""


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
    """[recording] the subject, or else the recording that it is a piece of. Numbers follow the
    order of the files."""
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
        try:
            arrays = [np.asarray(each, np.float64) for each in recordings]
            samples = np.concatenate([each.reshape(len(each), -1) for each in arrays])
            labels = ONE_CLASS_LABELS[:1] * len(arrays) if labels is None else labels
            classes, y = np.unique(labels, return_inverse=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"recordings must be numbers with equal channels: {error}") from error
        names, groups = np.unique(
            np.arange(1, len(arrays) + 1) if subjects is None else subjects, return_inverse=True
        )
        if not len(arrays) == len(y) == len(groups):
            raise InputError("each recording needs one label, and one subject if any are given")
        if channels is not None and len(set(channels)) != samples.shape[1]:
            raise InputError(f"the recordings need {samples.shape[1]} different channel names")
        if len(classes) > MOST_CLASSES or np.any(np.abs(samples) > LARGEST_READING):
            raise InputError(
                f"the limits are {MOST_CLASSES} classes, and {LARGEST_READING:g} for a sample"
            )
        lengths = [len(each) for each in arrays]
        return cls(
            samples=samples.astype(np.float32),
            y=np.repeat(y, lengths).astype(np.int16),
            bounds=np.r_[0, np.cumsum(lengths)],
            groups=groups,
            group_names=tuple(map(str, names.tolist())),
            channels=tuple(channels or numbered_features(samples.shape[1])),
            labels=tuple(classes.tolist()),
            rate=rate,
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
        inside = (self.samples >= _INT16.min) & (self.samples <= _INT16.max)
        return bool(np.all(inside & (self.samples == np.trunc(self.samples))))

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
            samples = np.rint(samples).clip(_INT16.min, _INT16.max)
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
        self, channels: Sequence[str], labels: Sequence[Label], *, named: bool
    ) -> Recordings:
        """With a model's channels and classes."""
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
