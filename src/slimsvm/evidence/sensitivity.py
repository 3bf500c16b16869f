"""What is found out about a model after it is chosen: its bits, its noise, its need of data."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import Noise, Signal
from slimsvm.errors import InputError
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision.integer_bound import enclose_integer
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import of_model
from slimsvm.studies.precision import study_precision
from slimsvm.studies.robustness import Bench, Robustness, study_robustness
from slimsvm.studies.scarcity import Curve, measure_curve
from slimsvm.tuning.fitting import fit_cell, tuned_svm
from slimsvm.tuning.search import Search

EFFORT = 5_000_000
"""Rows times table entries. Past it, the rows are thinned out evenly."""
NOISE_ROWS, CURVE_ROWS = 5000, 4000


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


def noise_evidence(
    model: IntegerModel, training: Dataset, test: Dataset, seed: int, workers: Workers
) -> Robustness:
    signal = Signal.of(training.X)
    return study_robustness(
        model, test, None, seed=seed, workers=workers, signal=signal, most_rows=NOISE_ROWS
    )


def noisy_accuracy(
    model: KernelModel | IntegerModel, test: Dataset, noise: Noise, seed: int
) -> float:
    bench = Bench(model, test, seed, NOISE_ROWS)
    return float(bench.right.mean()) - bench.loss_under(noise).points / 100


def learning_curve(
    training: Dataset, search: Search | None, seed: int, workers: Workers
) -> Curve | None:
    """The reference's cell, or else a tuned SVM, on ever fewer rows. None if they are too few."""
    alone = workers.alone()

    def learner(data: Dataset, random: np.random.Generator) -> KernelModel:
        if search is None:
            return tuned_svm(data, random, alone)
        return fit_cell(data, search.scaling, search.best, random, alone)

    rounds = 2 if len(training) < 1000 else 1
    try:
        clean = replace(training, noise=None)
        return measure_curve(clean, learner, seed, workers, rounds, CURVE_ROWS, per_octave=1)
    except InputError:
        return None
