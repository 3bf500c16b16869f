"""The real-valued model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from slimsvm.arrays import Floats, Ints
from slimsvm.errors import InputError
from slimsvm.model.classifier import Classifier
from slimsvm.model.decision import DecisionRule
from slimsvm.model.fields import freeze_reals
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel
from slimsvm.schema import Schema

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

    @cached_property
    def _kernel_values(self) -> Callable[[Floats], Floats]:
        return self.kernel.against(self.vectors)

    def score_points(self, points: Floats) -> Floats:
        """[row, score] for rows that have been through the input map."""
        sums: Floats = self.rule.weigh(self._kernel_values(points), self.weights)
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
        # No matrix of kernel values is held, so batches can be longer.
        width = max(len(self.schema.features), self.rule.score_count, self.vectors.size // 2**11)
        return self.in_batches(self._class_batch, self.rows(X), jobs, 2 * width)

    def score_batch(self, X: Floats) -> Floats:
        return self.score_points(self.input_map(X))
