"""The class weights behind a given model. No model file states them, so they are inferred."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc

from slimsvm.model.decision import RuleKind
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.stats.odds import fit_odds

FILE_PRECISION = 1e-5
"""Weights that differ by less than this share were equal before a file rounded them."""
CLEAR_RATIO = 2.0
"""Estimated weights that all lie within this factor are taken as equal."""
SIGNIFICANCE = 0.001
"""So are those that equal weights would give by chance more often than this."""
CLEAR_LEAN = 0.2
"""A model leans if it predicts some class this much more or less often than it occurs."""


def has_support_vectors(model: KernelModel) -> bool:
    """Whether the vectors are training rows, and the weights the multipliers of an SVM's dual."""
    if model.rule.kind in (RuleKind.LARGEST, RuleKind.STRONGEST):
        return False
    # A shrunken design of format 1 adds up Gaussians whose gamma lies in its scaler.
    if model.kernel == Kernel(KernelKind.GAUSSIAN, 1.0) and model.input_map.limit is not None:
        return False
    # The dual's constraint: each score's weights add up to zero.
    ones = np.ones((1, len(model.vectors)))
    sums = model.rule.weigh(ones, model.weights)
    sizes = model.rule.weigh(ones, np.abs(model.weights))
    return bool(np.all(np.abs(sums) <= FILE_PRECISION * sizes))


def _multipliers(model: KernelModel) -> list[Floats]:
    """For each class, [its vector, rival class] the sizes of the weights."""
    sizes = np.abs(model.weights)
    if model.rule.vectors_per_class is None:
        return [sizes[model.weights[:, 0] < 0], sizes[model.weights[:, 0] > 0]]
    return np.split(sizes, np.cumsum(model.rule.vectors_per_class)[:-1])


def largest_multipliers(model: KernelModel) -> Floats:
    """[class] for a model with support vectors. Each is at most C times the class's weight."""
    return np.array([own.max(initial=0) for own in _multipliers(model)])


def _weights_from_bounds(model: KernelModel) -> Floats:
    """A multiplier is bounded by C times its class's weight, and a largest value that several
    share is that bound. Where no class shows one, weights made no difference."""
    equal = np.ones(model.rule.classes)
    bounds = np.full(model.rule.classes, np.inf)
    for label, own in enumerate(_multipliers(model)):
        largest = own.max(axis=0, initial=0)
        sharing = np.sum(own > largest * (1 - FILE_PRECISION), axis=0)
        reached = largest[sharing > 1]
        if not len(reached):
            continue
        if reached.min() < own.max() * (1 - FILE_PRECISION):
            return equal  # as in a nu-SVM, where each pair of classes has its own bound
        bounds[label] = reached.max()
    if np.isinf(bounds).all():
        return equal
    # Any bound above a class's multipliers gives the same model. Take the most even weights.
    lowest = bounds.min()
    weights = np.maximum(largest_multipliers(model) / lowest, 1)
    return np.where(weights < 1 + FILE_PRECISION, 1.0, weights)


def _weights_from_scores(model: KernelModel, scores: Floats, y: Ints) -> Floats:
    """Weighting a class adds the log of its weight to the model's log-odds for it. So fit
    P(class) = softmax(slope * margin - log weight) to the labels."""
    classes = model.rule.classes
    labelled = np.bincount(y, minlength=classes)
    predicted = np.bincount(model.rule.decide(scores), minlength=classes)
    if np.all(np.abs(predicted - labelled) <= CLEAR_LEAN * labelled):
        return np.ones(classes)
    margins = model.rule.margins(scores)
    equal = fit_odds(margins, y, np.ones(len(y)), with_offsets=False)
    free = fit_odds(margins, y, np.ones(len(y)))
    weights: Floats = np.exp(free.offsets.max() - free.offsets)
    by_chance = chdtrc(classes - 1, 2 * max(equal.cost - free.cost, 0))  # the likelihood ratio test
    is_clear = weights.max() >= CLEAR_RATIO and by_chance < SIGNIFICANCE
    return weights if is_clear else np.ones(classes)


def implied_weights(model: KernelModel, scores: Floats, y: Ints) -> Floats:
    """[class] what an error on each class costs the model; the least is 1.

    `scores` is [row, score], the model's on rows whose class indices are `y`.
    """
    if has_support_vectors(model):
        return _weights_from_bounds(model)
    return _weights_from_scores(model, scores, y)
