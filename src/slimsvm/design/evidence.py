"""How many bits a designed model needs, observed and proven on its test rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.model.integer_model import IntegerModel
from slimsvm.parallel import Workers
from slimsvm.precision.integer_bound import enclose_integer
from slimsvm.studies.precision import study_precision
from slimsvm.studies.subjects import of_model

EFFORT = 5_000_000
"""Rows times table entries. Past it, the rows are thinned out evenly."""


@dataclass(frozen=True)
class PrecisionEvidence:
    rows: int
    integer_agrees: int
    """Rows on which the integer model gave the label of its real-valued source."""
    integer_proven: int
    observed_bits: int
    """The source's, in floating point."""
    proven_bits: int | None
    median_proven_bits: int


def precision_evidence(model: IntegerModel, test: Dataset, workers: Workers) -> PrecisionEvidence:
    count = min(len(test), max(20, EFFORT // (model.vectors.size + model.weights.size)))
    rows = test.take(np.linspace(0, len(test) - 1, count).astype(np.intp))
    study = study_precision(of_model(model.source, rows), workers.silent())
    return PrecisionEvidence(
        count,
        int(np.sum(model.class_indices(rows.X) == study.subject.classes)),
        int(np.sum(enclose_integer(model, rows.X, workers).proven_classes(model.rule) >= 0)),
        study.observed_bits,
        study.proven_bits,
        int(np.median(study.row_bits)),
    )
