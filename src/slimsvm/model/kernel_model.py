"""The real-valued model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slimsvm.data.schema import Further, Schema
from slimsvm.errors import InputError
from slimsvm.model.classifier import Classifier
from slimsvm.model.decision import DecisionRule
from slimsvm.model.fields import freeze_reals
from slimsvm.model.file_writer import real_model_text
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from slimsvm.model.adaptive import SinglePrecision

WORTH_SINGLE_PRECISION = 100
"""Rows. Fewer are scored in double precision straight away."""


@dataclass(frozen=True, eq=False, repr=False)
class KernelModel(Classifier):
    """scores = sum over the vectors of weights * kernel(input_map(x), vector), plus bias."""

    schema: Schema
    input_map: InputMap
    kernel: Kernel
    vectors: Floats
    """[vector, dimension]"""
    weights: Floats
    """[vector, rule.weights_per_vector]"""
    bias: Floats
    rule: DecisionRule

    def __post_init__(self) -> None:
        freeze_reals(self, "vectors", (None, self.input_map.dimensions))
        freeze_reals(self, "weights", (len(self.vectors), self.rule.weights_per_vector))
        freeze_reals(self, "bias", (self.rule.score_count,))
        self.rule.check_vectors(len(self.vectors))
        if self.rule.classes != len(self.schema.labels):
            raise InputError("the number of labels differs from the number of classes")
        if self.input_map.features.max() >= len(self.schema.features):
            raise InputError("the input map uses a feature that the model does not name")

    def __getstate__(self) -> dict[str, object]:
        """What is cached is left out: it holds closures."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return (
            f"KernelModel({self.kernel.kind.value}, {len(self.schema.features)} features, "
            f"{len(self.vectors)} vectors, {self.rule.classes} classes)"
        )

    def to_json(self) -> str:
        """The text of the model's file."""
        return real_model_text(self)

    @property
    def is_collapsed(self) -> bool:
        """Whether the model is linear, and each score is the dot product with its own vector."""
        count = len(self.vectors)
        if self.kernel.kind is not KernelKind.LINEAR or count != self.rule.score_count:
            return False
        return np.array_equal(self.weights, self.rule.feeds(count) == np.arange(count)[:, None])

    def collapsed(self) -> KernelModel:
        """A linear model with one vector for each score."""
        rule, count = self.rule, self.rule.score_count
        if rule.vectors_per_class is not None:  # a pair's vector belongs to its first class
            rule = replace(rule, vectors_per_class=np.arange(rule.classes)[::-1])
        weights = 1.0 * (rule.feeds(count) == np.arange(count)[:, None])
        vectors = self.rule.weigh(self.vectors.T, self.weights).T
        return replace(self, vectors=vectors, weights=weights, rule=rule)

    def fixed_width(self, X: ArrayLike | None = None) -> KernelModel:
        """This model for rows as wide as X's, and no wider."""
        schema, input_map, vectors = self.schema, self.input_map, self.vectors
        if schema.further is Further.REFUSED:
            return self
        known = len(schema.features)
        shape: tuple[int, ...] = () if X is None else np.shape(X)
        extra = np.arange(known, shape[-1] if shape else known)
        first = 0 if schema.features[0] == "f0" else 1
        features = *schema.features, *(f"f{first + index}" for index in extra)
        if schema.further is Further.USED and len(extra):
            if any(
                each is not None for each in (input_map.knee, input_map.limit, input_map.matrix)
            ):
                raise InputError(f"X must have {known} features")
            more = 0, len(extra)
            input_map = InputMap(
                np.r_[input_map.features, extra],
                np.pad(input_map.centre, more),
                np.pad(input_map.scale, more, constant_values=1),
                offset=None if input_map.offset is None else np.pad(input_map.offset, more),
            )
            vectors = np.pad(vectors, ((0, 0), more))
        schema = replace(schema, features=features, further=Further.REFUSED)
        return replace(self, schema=schema, input_map=input_map, vectors=vectors)

    def _fitting(self, X: ArrayLike) -> KernelModel:
        wider = self.schema.further is Further.USED and np.shape(X)[1:] > (
            len(self.schema.features),
        )
        return self.fixed_width(X) if wider else self

    def scores(self, X: ArrayLike) -> NDArray[Any]:
        return Classifier.scores(self._fitting(X), X)

    @cached_property
    def kernel_values(self) -> Callable[[Floats], Floats]:
        """From mapped points [row, dimension] to [row, vector]."""
        return self.kernel.against(self.vectors)

    def score_points(self, points: Floats) -> Floats:
        """[row, score] for rows that have been through the input map."""
        sums: Floats = self.rule.weigh(self.kernel_values(points), self.weights)
        return sums + self.bias

    @cached_property
    def single_precision(self) -> SinglePrecision:
        from slimsvm.model.adaptive import SinglePrecision  # Numba is slow to import

        return SinglePrecision(self.kernel, self.vectors, self.weights, self.bias, self.rule)

    def _class_batch(self, X: Floats) -> Ints:
        """In float32 where that provably gives double precision's class, and else in double."""
        points = self.input_map(X)
        if len(X) < WORTH_SINGLE_PRECISION:
            return self.rule.decide(self.score_points(points))
        classes = self.single_precision.certain_classes(points)
        if (unsure := classes < 0).any():
            classes[unsure] = self.rule.decide(self.in_batches(self.score_points, points[unsure]))
        return classes

    def class_indices(self, X: ArrayLike, jobs: int | None = 1) -> Ints:
        if (fitting := self._fitting(X)) is not self:
            return fitting.class_indices(X, jobs)
        # No matrix of kernel values is held, so batches can be longer.
        width = max(len(self.schema.features), self.rule.score_count, self.vectors.size // 2**11)
        return self.in_batches(self._class_batch, self.rows(X), jobs, 2 * width)

    def score_batch(self, X: Floats) -> Floats:
        return self.score_points(self.input_map(X))
