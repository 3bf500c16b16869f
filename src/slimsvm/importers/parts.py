"""What the importers share: an SVM's parts, its pairs' sigmoids, and a one-class SVM's scale."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from slimsvm.model.coupling import Coupled
from slimsvm.model.decision import DecisionRule
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.novelty import MOST_NOVELTY, NOVELTY_THRESHOLD
from slimsvm.model.probabilities import Sigmoids
from slimsvm.runtime.arrays import Floats

_PROBES = 200
_MOST_PROBES = 0.9
"""The share of the probes whose scores set the scale. The others may lie among outliers."""
_DEPTHS = 4
"""Support vectors lie round the edge, so normal rows may go this much deeper than the probes."""
_ONE_SIDED_DEPTHS = 32
"""Those of a dot product may all lie along one side."""


class SvmParts(NamedTuple):
    """A classifier without its scalers: these fields of `KernelModel`, in their order."""

    kernel: Kernel
    vectors: Floats
    weights: Floats
    bias: Floats
    rule: DecisionRule

    @property
    def has_own_vectors(self) -> bool:
        """Whether each score is the dot product with a vector of its own, as in a LinearSVC."""
        is_linear = self.kernel.kind is KernelKind.LINEAR
        return is_linear and np.array_equal(self.weights, np.eye(self.rule.score_count))


def coupled(prob_a: Floats, prob_b: Floats, rule: DecisionRule) -> Coupled:
    """From LIBSVM's probA and probB, each [pair].

    Its chance of a pair's first class is 1 / (1 + exp(probA * score + probB)). For two classes, its
    score has the opposite sign to ours.
    """
    return Coupled(Sigmoids(prob_a if rule.is_by_sign else -prob_a, -prob_b))


def warn_of_dropped_probabilities(cause: str) -> None:
    """The labels do not depend on them, so the import goes on."""
    warnings.warn(f"The probability outputs are dropped: {cause}.", stacklevel=4)


def _score_size(model: KernelModel) -> float:
    """That which most scores stay within, at and between the support vectors."""
    some = model.vectors[:: 1 + len(model.vectors) // _PROBES]
    probes = np.vstack([some, (some + some[::-1]) / 2, (some + some.mean(axis=0)) / 2])
    with np.errstate(all="ignore"):
        sizes = np.abs(model.in_batches(model.score_points, probes))
        return float(np.quantile(sizes, _MOST_PROBES))


def with_novelty_span(model: KernelModel) -> KernelModel:
    """A one-class model, with the range of scores that its normal rows are likely to have.

    The bias says little of it: that is near 0 for a dot product of centred rows, and nearly all of
    the sum for a wide Gaussian. So points between the support vectors are scored.
    """
    bias = float(abs(model.bias[0]))
    if model.is_collapsed:  # a step of one unit across the boundary is all that it tells
        span = max(bias, _DEPTHS * float(np.linalg.norm(model.vectors)))
    elif model.kernel.kind is KernelKind.GAUSSIAN:
        # No score passes the bias, so none need saturate.
        least = bias * NOVELTY_THRESHOLD / (MOST_NOVELTY - NOVELTY_THRESHOLD)
        span = float(np.clip(_DEPTHS * _score_size(model), least, _DEPTHS * bias))
    else:
        span = _ONE_SIDED_DEPTHS * _score_size(model)
    return replace(model, novelty_span=span if 0 < span < np.inf else 1.0)
