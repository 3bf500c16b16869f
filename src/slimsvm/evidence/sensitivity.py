"""What is found out about a model after it is chosen: its bits, its noise, its need of data."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.noise import SignalLevels
from slimsvm.designer.selection import Selection
from slimsvm.designer.validation import FEW_ROWS
from slimsvm.errors import InputError
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.precision.integer_bound import enclose_integer
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.record import Record
from slimsvm.studies.cases import of_model
from slimsvm.studies.precision import study_precision
from slimsvm.studies.robustness import Bench, Robustness, study_robustness
from slimsvm.studies.scarcity import Curve, measure_curve
from slimsvm.tuning.search import Search, quick_svm

EFFORT = 5_000_000
"""Rows times table entries. Past it, the rows are thinned out evenly."""
FEWEST_ROWS = 20
NOISE_ROWS = 5000
CURVE_ROWS = 4000


@dataclass(frozen=True)
class NoisyAccuracy:
    """On test rows with noise added, as fractions."""

    model: float
    reference: float


@dataclass(frozen=True, eq=False)
class PrecisionEvidence(Record):
    """How far rounding can change the labels of some test rows."""

    rows: int
    integer_agrees: int
    """Rows on which the integer model gave the label of its real-valued source."""
    integer_proven: int
    observed_bits: int
    """The source's, in floating point."""
    proven_bits: int | None
    median_proven_bits: int


def precision_evidence(model: IntegerModel, test: Dataset, workers: Workers) -> PrecisionEvidence:
    """Observed and proven, on as many of the test rows as the effort allows."""
    affordable = max(FEWEST_ROWS, EFFORT // (model.vectors.size + model.weights.size))
    count = min(len(test), affordable)
    rows = test.take(np.linspace(0, len(test) - 1, count).astype(np.intp))
    study = study_precision(of_model(model.source, rows), workers.silent())
    proven = enclose_integer(model, rows.X, workers).proven_classes(model.rule) >= 0
    return PrecisionEvidence(
        rows=count,
        integer_agrees=int(np.sum(model.class_indices(rows.X) == study.studied.classes)),
        integer_proven=int(proven.sum()),
        observed_bits=study.observed_bits,
        proven_bits=study.proven_bits,
        median_proven_bits=int(np.median(study.row_bits)),
    )


def noise_evidence(selection: Selection, test: Dataset, workers: Workers) -> Robustness:
    """How the chosen model's accuracy falls with noise, in units of the training rows' spread."""
    return study_robustness(
        selection.model,
        test,
        seed=selection.request.seed,
        workers=workers,
        signal=SignalLevels.of(selection.training.X),
        most_rows=NOISE_ROWS,
    )


def noisy_accuracy(selection: Selection, test: Dataset) -> NoisyAccuracy | None:
    """Under the noise that the model was designed for, if any."""
    noise = selection.training.noise
    if noise is None:
        return None

    def of(model: KernelModel | IntegerModel) -> float:
        bench = Bench(model, test, selection.request.seed, NOISE_ROWS)
        return float(bench.right.mean()) - bench.loss_under(noise).points / 100

    return NoisyAccuracy(of(selection.model), of(selection.reference))


def learning_curve(
    training: Dataset, search: Search | None, seed: int, workers: Workers
) -> Curve | None:
    """The reference's cell, or else a tuned SVM, on ever fewer rows. None if they are too few."""
    alone = workers.alone()

    def learner(data: Dataset, random: np.random.Generator) -> KernelModel:
        if search is None:
            return quick_svm(data, random, alone)
        return search.fit(data, random, alone)[0]

    rounds = 2 if len(training) < FEW_ROWS else 1
    try:
        clean = replace(training, noise=None)
        return measure_curve(clean, learner, seed, workers, rounds, CURVE_ROWS, per_octave=1)
    except InputError:
        return None
