"""A chance for every class, around the one confidence that the chip gives."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from slimsvm.model.confidence import CERTAIN
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats

LEAST_CHANCE = 0.002
"""A confidence of 0 or 100 is a rounded one."""
BELOW_THE_ANSWER = 0.999


def class_chances(model: IntegerModel, X: Floats) -> Floats:
    """[row, class] for a calibrated classifier without a guard, and readings X [row, feature]."""
    answers = model.answers(X)
    own = np.clip(answers.confidence / CERTAIN, LEAST_CHANCE, 1 - LEAST_CHANCE)[:, None]
    is_answer = answers.classes[:, None] == np.arange(model.rule.classes)
    margins = model.rule.margins(model.in_batches(model.score_batch, X)) * model.score_unit
    by_scores = (1 - own) * softmax(np.where(is_answer, -np.inf, margins), axis=1)

    # Where that would put a rival above the answer, the rivals' shares are evened out.
    even = (1 - own) / (model.rule.classes - 1)
    spread = by_scores.max(axis=1, keepdims=True) - even
    kept = np.clip((BELOW_THE_ANSWER * own - even) / np.maximum(spread, np.finfo(float).eps), 0, 1)
    return np.where(is_answer, own, even + kept * (by_scores - even))
