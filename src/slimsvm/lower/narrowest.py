"""The narrowest widths at which a model that was not fitted to them keeps its answers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slimsvm.lower.rounding import lower
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import Widths
from slimsvm.runtime.arrays import Floats

GENEROUS = Widths(
    code_bits=16,
    vector_bits=16,
    weight_bits=24,
    matrix_bits=16,
    gain_bits=16,
    index_bits=8,
    blend_bits=12,
    entry_bits=24,
)
"""Widths at which rounding seldom changes an answer."""
_BLENDS = 1500
_FARTHEST_BLEND = 0.4
"""A share of the way from one row to another."""

# Each ladder narrows one table. They are ordered by the flash that they save.
LADDERS: tuple[tuple[dict[str, int], ...], ...] = (
    (
        {"code_bits": 12, "vector_bits": 12},
        {"code_bits": 8, "vector_bits": 8},
        {"vector_bits": 4},
        {"vector_bits": 2},
    ),
    ({"weight_bits": 16}, {"weight_bits": 8}),
    (
        {"index_bits": 5, "blend_bits": 8, "entry_bits": 15},
        {"index_bits": 5, "blend_bits": 0, "entry_bits": 8},
    ),
    ({"gain_bits": 7, "matrix_bits": 8},),
)


def blends(X: Floats, random: np.random.Generator) -> Floats:
    """[blend, feature] rows between the training rows X [row, feature].

    An SVM's own rows keep its margin, and so hide rounding.
    """
    first, second = X[random.integers(len(X), size=(2, _BLENDS))]
    shares = random.uniform(0, _FARTHEST_BLEND, (_BLENDS, 1))
    return np.asarray(first + shares * (second - first))


def narrowest_widths(model: KernelModel, X: Floats, probes: Floats, changes: float) -> Widths:
    """Narrow each table in turn, for as long as the model keeps its answers.

    Parameters
    ----------
    model : One that `lower` can take.
    X : [row, feature] for the input range.
    probes : [probe, feature] the rows whose classes must stay.
    changes : The share of them that may change all the same.
    """
    expected = model.class_indices(probes)
    widths = GENEROUS
    for ladder in LADDERS:
        for rung in ladder:
            narrower = replace(widths, **rung)
            if np.mean(lower(model, narrower, X).class_indices(probes) != expected) > changes:
                break
            widths = narrower
    return widths
