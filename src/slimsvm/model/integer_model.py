"""The model that runs on the chip. This evaluation is the specification of the generated code."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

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

_HASH_BYTES = 4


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
    """

    source: KernelModel
    encoder: Encoder
    projection: Projection
    kernel: IntegerKernel
    head: Head
    score_unit: float
    training_low: Floats
    training_high: Floats

    def __post_init__(self) -> None:
        for name in ("training_low", "training_high"):
            freeze_reals(self, name, (len(self.schema.features),))
        if not (self._parts_fit_each_other() and self._parts_fit_the_source()):
            raise InputError("the integer model's parts do not fit together")
        if not self.head.inputs.uses_weights and not self.source.is_collapsed:
            raise InputError("a linear integer model needs one vector for each score")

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
        return (
            f"IntegerModel({len(self.encoder.features)} of {len(self.schema.features)} features, "
            f"{len(self.vectors)} {self.vector_bits}-bit vectors, {self.rule.classes} classes)"
        )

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
        """The sum of the parts' costs."""
        return sum((part.cost for part in self.parts), PartCost())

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
        """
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
