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
PAPER_C = 10.0
PAPER_GAMMA = 0.5
"""The paper's sigma^2 = 1."""
SOLVER_TOLERANCE = 1e-8
LOG2_LEVELS = np.arange(-17, 0)
"""The sizes of noise under leave-one-out."""


@dataclass(frozen=True, eq=False)
class Reproduction:
    """What the paper's figures 1 to 3 show. The dictionaries go by the data set's name."""

    precision: dict[str, PrecisionStudy]
    perturbation: dict[str, Perturbation]
    """Leave-one-out."""
    two_fold: Perturbation
    """Of sonar."""


def paper_setup(name: str) -> tuple[Dataset, Svm]:
    """The rows of "sonar", "iris" or "musk" as the paper prepares them, and its SVM for them.

    Iris keeps its last two classes. Iris and musk are divided by the largest value in the table.
    """
    data = read_dataset(f"example:{name}", ColumnOptions(independent=True))
    if name == "iris":
        data = data.take(np.flatnonzero(data.y > 0))
        schema = replace(data.schema, labels=data.schema.labels[1:])
        data = replace(data, y=data.y - 1, schema=schema)
    count = data.X.shape[1]
    scale = 1.0 if name == "sonar" else 1 / data.X.max()
    input_map = InputMap(
        features=np.arange(count), centre=np.zeros(count), scale=np.full(count, scale)
    )
    settings = Settings(tolerance=SOLVER_TOLERANCE)
    return data, Svm(input_map, C=PAPER_C, gamma=PAPER_GAMMA, settings=settings)


def reproduce_precision(trials: int, workers: Workers) -> Reproduction:
    """Both studies on the paper's three data sets, with so many trials at each level of noise."""
    precision = {}
    perturbation = {}
    for name in STATED_ACCURACY:
        data, svm = paper_setup(name)
        studied = svm.leaving_one_out(data, workers)
        precision[name] = study_precision(studied, workers)
        perturbation[name] = study_perturbation(
            studied, trials, seed=0, workers=workers, log2_levels=LOG2_LEVELS
        )
    data, svm = paper_setup("sonar")
    halves = folds(data, 2, 1, np.random.default_rng(0))
    studied = svm.in_folds("two-fold", data, halves, workers)
    two_fold = study_perturbation(studied, trials, seed=0, workers=workers)
    return Reproduction(precision, perturbation, two_fold)
