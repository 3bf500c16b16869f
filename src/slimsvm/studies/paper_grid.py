"""The uncertainty paper's grid, and the choice of an SVM from it under a cap on vectors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Bools, Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.train.fit import fit_svm
from slimsvm.train.grid import FoldedPoints, search_tables
from slimsvm.train.landscape import Cell, Landscape
from slimsvm.train.problem import Fold, Settings
from slimsvm.train.scaling import unit_range

CELLS, STEP = 90, 1.2
LEAST_C, LEAST_GAMMA = 0.01, 1e-5
REFITS = 20


@dataclass(frozen=True)
class PaperGrid:
    by_nu: bool = False
    stride: int = 1
    """Every so many of the 90 values on each axis."""
    folds: int = 5
    """How many of five are used to choose a cell."""

    @property
    def settings(self) -> Settings:
        return Settings(by_nu=self.by_nu, iteration_limit=300_000)

    def axes(self, training: Dataset) -> tuple[Floats, Floats]:
        """Ninety steps of 1.2 would take nu to 1e-7, so it spans two decades below its limit."""
        steps = STEP ** np.arange(CELLS)
        counts = training.class_counts[training.class_counts > 0]
        feasible = 2 * counts.min() / (counts.min() + counts.max())
        values = feasible * np.geomspace(0.0095, 0.95, CELLS) if self.by_nu else LEAST_C * steps
        return values[:: self.stride], LEAST_GAMMA * steps[:: self.stride]


@dataclass(frozen=True, eq=False)
class Exploration:
    """One grid, solved in folds of the training rows and on all of them."""

    training: Dataset
    input_map: InputMap
    settings: Settings
    validated: Landscape
    whole: Landscape
    """Trained on all training rows. Its errors are the test rows', which `choose` never reads."""

    def fit(self, cell: Cell, workers: Workers) -> KernelModel | None:
        data = self.training
        rows = data.X, data.y, data.weights, self.input_map, data.schema
        return fit_svm(*rows, cell.value, cell.gamma, self.settings, workers)

    def allowed(self, max_vectors: float) -> Bools:
        return np.asarray(self.whole.mean_vectors <= max_vectors)

    def choose(self, max_vectors: float, workers: Workers) -> tuple[Cell, KernelModel] | None:
        """The SVM of least cross-validated error under the cap, if any is under it."""
        for cell in self.validated.most_accurate(REFITS, self.allowed(max_vectors)):
            # Solved afresh, a cell may gain a vector within the solver's tolerance.
            model = self.fit(cell, workers)
            if model and len(model.vectors) <= max_vectors:
                return cell, model
        return None

    def least_test_error(self, max_vectors: float) -> float:
        """What selection on the test rows would report."""
        errors = self.whole.error_rate[self.allowed(max_vectors)]
        return float(errors.min()) if len(errors) else np.nan


def explore(
    clean: Dataset,
    observed: Floats,
    split: Split,
    grid: PaperGrid,
    random: np.random.Generator,
    workers: Workers,
    stage: str = "",
) -> Exploration:
    """As in the paper, clean rows set the scale to (-1, 1), and the SVMs see the observed ones."""
    train, _ = split
    training = clean.take(train)
    inner = [(train[a], train[b]) for a, b in folds(training, 5, 1, random)[: grid.folds]]

    def table(fitted: Ints, tested: Ints) -> FoldedPoints:
        weights = np.ones(len(fitted)) if grid.by_nu else clean.weights[fitted]
        fold = Fold(fitted, weights, tested, clean.weights[tested])
        return FoldedPoints(unit_range(clean.X[fitted])(observed), clean.y, [fold])

    tables = [table(*each) for each in (*inner, split)]
    landscape = search_tables(tables, *grid.axes(training), grid.settings, workers, stage)
    weights = np.ones(len(train)) if grid.by_nu else training.weights
    return Exploration(
        Dataset(clean.schema, observed[train], training.y, weights),
        unit_range(training.X),
        grid.settings,
        landscape.of_splits(slice(-1)),
        landscape.of_splits(slice(-1, None)),
    )
