"""A table of confidences, from how often out-of-fold answers with each lead were right.

A logistic curve is the prior, so that a step with few rows is not left to their luck. Where rows
are many they take over, and isotonic regression keeps the table from falling.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from slimsvm.designer.validation import Scores
from slimsvm.model.confidence import CERTAIN, LeadConfidence
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints

STEPS = 16
FEWER_STEPS, FEWER_STEPS_FROM = 8, 4
"""With a row for each of so many classes or more, rows are shorter."""
PRIOR_ROWS = 40
"""What the curve counts for in each step."""
NEARLY_CERTAIN = 0.995
COVERED_LEADS = 0.97
"""The table ends where the curve is nearly certain, or past this share of the leads."""
RIDGE = 0.05
CLASS_RIDGE = 0.5
"""On the curve's two parameters, and on each class's own offset."""
NEWTON_STEPS = 25


def calibrated(
    model: IntegerModel, scores: Scores, truth: Ints, weights: Floats, *, by_class: bool
) -> IntegerModel:
    """The model with its confidence.

    Parameters
    ----------
    model : A classifier.
    scores : Those of its likes in the folds.
    truth, weights : [validated row] its class, and how often such a row occurs.
    by_class : Whether each class gets a row of its own. Where thresholds were moved, a favoured
        answer is right less often than another with the same lead.
    """
    rows = model.rule.classes if by_class else 1
    steps = FEWER_STEPS if rows >= FEWER_STEPS_FROM else STEPS
    row = scores.answers if by_class else np.zeros(len(truth), np.intp)
    right = (scores.answers == truth).astype(np.float64)
    weights = weights / weights.mean()
    typical = float(np.median(scores.leads) or scores.leads.mean() or 1.0)
    leads = scores.leads.astype(np.float64) / typical
    slope, offsets = _logistic(leads, np.eye(rows)[row], right, weights)

    end = float(np.quantile(leads, COVERED_LEADS))
    if slope > 0:
        end = min(end, (logit(NEARLY_CERTAIN) - offsets.min()) / slope)
    widest = model.head.score_type.bits - 2
    wanted = max(end * typical / model.score_unit / (steps - 1), 1)
    shift = min(round(math.log2(wanted)), widest)
    step_size = 2**shift * model.score_unit / typical

    cell = row * steps + np.minimum(leads / step_size, steps - 1).astype(np.intp)

    def by_cell(values: Floats) -> Floats:
        return np.asarray(np.bincount(cell, weights * values, rows * steps).reshape(rows, steps))

    counts = by_cell(np.ones(len(leads)))
    at_middle = expit(slope * step_size * (np.arange(steps) + 0.5) + offsets[:, None])
    prior = (by_cell(expit(slope * leads + offsets[row])) + at_middle) / (counts + 1)
    chances = (by_cell(right) + PRIOR_ROWS * prior) / (counts + PRIOR_ROWS)
    rising = [
        isotonic_regression(own, weights=count + 1).x
        for own, count in zip(chances, counts, strict=True)
    ]
    # A winner is the likeliest class, unless thresholds were moved.
    least = 0 if by_class else CERTAIN // model.rule.classes + 1
    table = np.rint(CERTAIN * np.array(rising)).clip(least, CERTAIN).astype(np.int64)
    return replace(model, calibration=LeadConfidence(rule=model.rule, shift=shift, table=table))


def _logistic(leads: Floats, rows: Floats, right: Floats, weights: Floats) -> tuple[float, Floats]:
    """The slope, and an offset for each column of the indicators `rows` [validated row, row]."""
    terms = np.column_stack([leads, np.ones(len(leads)), rows])
    ridge = np.diag([RIDGE, RIDGE, *[CLASS_RIDGE] * rows.shape[1]])
    # As Platt has it, no answer counts as quite certain.
    targets = (right * len(right) + 1) / (len(right) + 2)
    fitted = np.zeros(terms.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(terms @ fitted)
        gradient = terms.T @ (weights * (chances - targets)) + ridge @ fitted
        curvature = (terms.T * (weights * chances * (1 - chances))) @ terms + ridge
        step = np.linalg.solve(curvature, gradient)
        fitted -= step / max(1, np.abs(step).max() / 2)
    return float(fitted[0]), fitted[1] + fitted[2:]
