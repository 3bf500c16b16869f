"""The settings of B. Lesser, M. Mücke and W. N. Gansterer, "Effects of Reduced Precision on
Floating-Point SVM Classification Accuracy", Procedia Computer Science 4 (2011) 508-517."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.labelled import read_dataset
from slimsvm.data.splits import folds
from slimsvm.model.input_map import InputMap
from slimsvm.runtime.parallel import Workers
from slimsvm.studies.cases import Svm
from slimsvm.studies.perturbation import Perturbation, study_perturbation
from slimsvm.studies.precision import PrecisionStudy, study_precision
from slimsvm.train.problem import Settings

STATED_ACCURACY = {"sonar": 0.86, "iris": 0.95, "musk": 0.94}
STATED_BITS = 15
"""No deviation from here up, on any of the three sets."""
STATED_LOG2_BOUNDS = {"leave-one-out": -12, "two-fold": -11}
STATED_ONSET = -6
"""log2 D at which sonar's mean error starts to deviate."""
EXPONENT = -1
"""The paper maps D to a precision as if no parameter reached 1."""


@dataclass(frozen=True, eq=False)
class Reproduction:
    precision: dict[str, PrecisionStudy]
    perturbation: dict[str, Perturbation]
    """Leave-one-out."""
    two_fold: Perturbation
    """Of sonar."""


def paper_setup(name: str) -> tuple[Dataset, Svm]:
    """Sigma^2 = 1 and C = 10. Iris keeps its last two classes. Iris and musk are divided by the
    largest value in the table."""
    data = read_dataset(f"example:{name}", ColumnOptions(independent=True))
    if name == "iris":
        data = data.take(np.flatnonzero(data.y > 0))
        data = replace(
            data, y=data.y - 1, schema=replace(data.schema, labels=data.schema.labels[1:])
        )
    count = data.X.shape[1]
    scale = np.full(count, 1.0 if name == "sonar" else 1 / data.X.max())
    return data, Svm(
        InputMap(np.arange(count), np.zeros(count), scale), 10.0, 0.5, Settings(tolerance=1e-8)
    )


def reproduce_precision(trials: int, workers: Workers) -> Reproduction:
    precision, perturbation = {}, {}
    for name in STATED_ACCURACY:
        data, svm = paper_setup(name)
        subject = svm.leaving_one_out(data, workers)
        precision[name] = study_precision(subject, workers)
        perturbation[name] = study_perturbation(subject, trials, 0, workers, np.arange(-17, 0))
    data, svm = paper_setup("sonar")
    halves = svm.in_folds("two-fold", data, folds(data, 2, 1, np.random.default_rng(0)), workers)
    return Reproduction(precision, perturbation, study_perturbation(halves, trials, 0, workers))
