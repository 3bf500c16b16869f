"""The model that runs on the chip. This evaluation is the specification of the generated code."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.data.schema import Schema
from slimsvm.errors import InputError
from slimsvm.model.classifier import Classifier
from slimsvm.model.decision import DecisionRule
from slimsvm.model.encoder import Encoder, ordered_bits
from slimsvm.model.fields import freeze_reals
from slimsvm.model.file_writer import integer_model_text
from slimsvm.model.flags import Flag
from slimsvm.model.heads.base import Head
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.part import Part, PartCost
from slimsvm.model.projection import Projection
from slimsvm.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from slimsvm.model.front.front_end import FrontEnd

_HASH_BYTES = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Decisions:
    """What a model of recordings answers, window by window.

    Parameters
    ----------
    starts : [decision] the window's first sample.
    rows : [decision, feature] its features, which `of_rows` takes.
    classes : [decision] positions in `schema.labels`.
    flags : [decision] as `IntegerModel.flags`.
    """

    starts: Ints
    rows: Floats
    classes: Ints
    flags: Ints


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IntegerModel(Classifier):
    """A classifier in integers, which answers exactly as its generated C and Verilog do.

    Each part has bounded its sums over all that the part before it can give, so no input can make
    the model overflow. Get one from a design, `to_integer` or `load`.

    Parameters
    ----------
    source : The real-valued model that this one was lowered from.
    encoder : Readings to codes.
    projection : Codes to a point.
    kernel : A point to a value for each vector.
    head : Those values to scores, and scores to a class.
    score_unit : What a score of 1 is in the source's units.
    training_low, training_high : [feature] the range of the training readings.
    front_end : Samples to rows of features, for a model of recordings.
    """

    source: KernelModel
    encoder: Encoder
    projection: Projection
    kernel: IntegerKernel
    head: Head
    score_unit: float
    training_low: Floats
    training_high: Floats
    front_end: FrontEnd | None = None

    def __post_init__(self) -> None:
        for name in ("training_low", "training_high"):
            freeze_reals(self, name, (len(self.schema.features),))
        if not (self._parts_fit_each_other() and self._parts_fit_the_source()):
            raise InputError("the integer model's parts do not fit together")
        if not self.head.inputs.uses_weights and not self.source.is_collapsed:
            raise InputError("a linear integer model needs one vector for each score")
        if self.front_end and not self._reads_all_of(self.front_end):
            raise InputError("the model must read each of its front end's features, in order")

    def _reads_all_of(self, front_end: FrontEnd) -> bool:
        count = len(front_end.features)
        in_order = np.array_equal(self.encoder.features, np.arange(count))
        return in_order and len(self.schema.features) == count

    def _parts_fit_each_other(self) -> bool:
        """The parts' bounds hold only if each gets the inputs that it was built for."""
        return (
            self.projection.inputs == self.encoder.output
            and self.kernel.inputs == self.projection.output
            and self.head.inputs == self.kernel.output
            and len(self.head.weights) == len(self.kernel.vectors)
        )

    def _parts_fit_the_source(self) -> bool:
        return (
            np.array_equal(self.encoder.features, self.source.input_map.features)
            and self.kernel.vectors.shape == self.source.vectors.shape
            and self.head.rule.is_same_as(self.source.rule)
            and 0 < self.score_unit < np.inf
        )

    def __repr__(self) -> str:
        features = f"{len(self.encoder.features)} of {len(self.schema.features)} features"
        if front_end := self.front_end:
            features = f"{len(front_end.features)} features of {front_end.window} samples"
        return (
            f"IntegerModel({features}, "
            f"{len(self.vectors)} {self.vector_bits}-bit vectors, {self.rule.classes} classes)"
        )

    @property
    def of_rows(self) -> IntegerModel:
        """The model that takes rows of features: this one, less any front end."""
        return self._without_front_end if self.front_end else self

    @cached_property
    def _without_front_end(self) -> IntegerModel:
        return replace(self, front_end=None)

    @property
    def parts(self) -> tuple[Part, ...]:
        """The parts, in the order in which a row goes through them."""
        return self.encoder, self.projection, self.kernel, self.head

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        """The names of the features and the labels."""
        return self.source.schema

    @property
    def rule(self) -> DecisionRule:  # type: ignore[override]
        """How scores give a class."""
        return self.head.rule

    @property
    def vectors(self) -> Ints:  # type: ignore[override]
        """[vector, dimension] the kernel's vectors."""
        return self.kernel.vectors

    @property
    def vector_bits(self) -> int:
        """The width of a vector's entry."""
        return self.kernel.vector_bits

    @property
    def weights(self) -> Ints:
        """[vector, weight] the head's weights."""
        return self.head.weights

    @property
    def weight_bits(self) -> int:
        """The width of a weight."""
        return self.head.weight_bits

    @property
    def bias(self) -> Ints:
        """[score] the head's bias."""
        return self.head.bias

    @cached_property
    def cost(self) -> PartCost:
        """The sum of the parts' costs, with the front end's tables."""
        cost = sum((part.cost for part in self.parts), PartCost())
        if self.front_end:
            from slimsvm.model.front.program import Program

            cost += Program(self.front_end).cost
        return cost

    @property
    def table_bytes(self) -> int:
        """The flash for the constants that a prediction reads, without the code."""
        return self.cost.table_bytes

    @cached_property
    def hash(self) -> int:
        """32 bits that tell this model from others: the start of its file's SHA-256."""
        digest = hashlib.sha256(self.to_json().encode()).digest()
        return int.from_bytes(digest[:_HASH_BYTES], "big")

    def to_json(self) -> str:
        """The text of the model's file."""
        return integer_model_text(self)

    def rows(self, X: ArrayLike) -> Floats:
        """X as a [row, feature] array. For a model of recordings, X is one recording's samples,
        and the result holds the features of each decision."""
        if self.front_end is None:
            return super().rows(X)
        samples = self.front_end.samples(X)
        bounds = _checked_bounds(None, len(samples))
        starts = self.front_end.starts(bounds)
        return self.front_end.rows(samples, bounds, starts).astype(np.float64)

    def decisions(
        self, X: ArrayLike, bounds: ArrayLike | None = None, *, jobs: int | None = 1
    ) -> Decisions:
        """All that a model of recordings answers on the chip, for many recordings at once.

        Parameters
        ----------
        X : [sample, channel] of recordings that lie one after another.
        bounds : [recording + 1] where each starts, and the last one ends. By default X is one.
        jobs : The cores that a large input may use; None for all.
        """
        front_end = self.front_end
        if front_end is None:
            raise InputError("this model takes rows of features, not recordings: use predict")
        samples = front_end.samples(X)
        resets = _checked_bounds(bounds, len(samples))
        starts = front_end.starts(resets)
        rows = front_end.rows(samples, resets, starts).astype(np.float64)
        flags = front_end.faults(samples, resets, starts).flags
        far = self.in_batches(lambda batch: self.kernel.is_far(self.points(batch)), rows, jobs)
        flags[far] |= Flag.FAR.value
        classes = self.of_rows.class_indices(rows, jobs)
        return Decisions(starts=starts, rows=rows, classes=classes, flags=flags)

    def points(self, X: Floats) -> Ints:
        """[row, dimension] what the kernel sees of the checked rows X [row, feature]."""
        codes, _ = self.encoder(X)
        return self.projection(codes)

    def score_batch(self, X: Floats) -> Ints:
        """[row, score] for the checked rows X [row, feature], in units of `score_unit`."""
        points = self.points(X)
        values = self.kernel.as_doubles(points) if self.head.takes_doubles else self.kernel(points)
        return self.head(values)

    def flags(self, X: ArrayLike) -> Ints:
        """[row] signs of a failed sensor in the raw readings X [row, feature].

        Each is the sum of 1 if a used reading is missing, 2 if one is outside the training range
        and was clipped, and 4 if the row is farther from every vector than any training row.

        A model of recordings takes X [sample, channel]. In each decision's window, 1 is for a
        missing sample, 2 for one at the end of its channel's range, and 8 for a stuck channel.
        """
        if self.front_end:
            return self.decisions(X).flags
        return self.in_batches(self._flag_batch, self.rows(X))

    def _flag_batch(self, X: Floats) -> Ints:
        used = self.encoder.features
        readings = X[:, used]
        ranks = ordered_bits(readings)
        below = ranks < ordered_bits(self.training_low[used])
        above = ranks > ordered_bits(self.training_high[used])
        codes, clipped = self.encoder(X)

        flags = np.zeros(len(X), np.int64)
        flags[np.isnan(readings).any(axis=1)] |= Flag.MISSING.value
        flags[(clipped & (below | above)).any(axis=1)] |= Flag.SATURATED.value
        flags[self.kernel.is_far(self.projection(codes))] |= Flag.FAR.value
        return flags


def _checked_bounds(bounds: ArrayLike | None, samples: int) -> Ints:
    """The bounds of the recordings that are not empty, among so many samples."""
    given = np.array([0, samples] if bounds is None else bounds)
    is_list = given.dtype.kind in "iu" and given.ndim == 1 and len(given) > 0
    if not (is_list and given[0] == 0 and given[-1] == samples and np.all(given[:-1] <= given[1:])):
        raise InputError(f"bounds must be whole numbers that rise from 0 to {samples}")
    return np.unique(given).astype(np.int64)
