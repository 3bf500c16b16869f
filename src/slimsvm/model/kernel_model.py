"""The real-valued model."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.arrays import Floats
from slimsvm.errors import InputError
from slimsvm.model.classifier import Classifier
from slimsvm.model.decision import DecisionRule
from slimsvm.model.fields import freeze_reals
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel
from slimsvm.schema import Schema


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

    def __repr__(self) -> str:
        return (
            f"KernelModel({self.kernel.kind.value}, {len(self.schema.features)} features, "
            f"{len(self.vectors)} vectors, {self.rule.classes} classes)"
        )

    def score_points(self, points: Floats) -> Floats:
        """[row, score] for rows that have been through the input map."""
        sums: Floats = self.rule.weigh(self.kernel(points, self.vectors), self.weights)
        return sums + self.bias

    def score_batch(self, X: Floats) -> Floats:
        return self.score_points(self.input_map(X))
