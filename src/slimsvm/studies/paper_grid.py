"""The uncertainty paper's grid, and the choice of an SVM from it under a cap on vectors."""

from __future__ import annotations

import math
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

CELLS = 90
"""On each axis."""
STEP = 1.2
"""The ratio of neighbouring values of C, or of gamma."""
LEAST_C = 0.01
LEAST_GAMMA = 1e-5
NU_SHARES = 0.0095, 0.95
"""Of the largest feasible nu. Ninety steps of 1.2 would go down to 1e-7, so it has two decades."""
FOLDS = 5
ITERATION_LIMIT = 300_000
REFITS = 20
"""How many of the best cells are tried, until one still meets the cap when solved afresh."""


@dataclass(frozen=True)
class PaperGrid:
    """Which cells are solved, and in how many folds."""

    by_nu: bool = False
    """Whether the first axis is nu in place of C."""
    stride: int = 1
    """Every so many of the 90 values on each axis."""
    folds: int = FOLDS
    """How many of five are used to choose a cell."""

    @property
    def side(self) -> int:
        """How many values each axis has."""
        return math.ceil(CELLS / self.stride)

    @property
    def settings(self) -> Settings:
        """What the solver is told for every cell."""
        return Settings(by_nu=self.by_nu, iteration_limit=ITERATION_LIMIT)

    def axes(self, training: Dataset) -> tuple[Floats, Floats]:
        """The values of C or nu, and of gamma. The rows' mix of classes limits nu."""
        steps = STEP ** np.arange(CELLS)
        gammas = LEAST_GAMMA * steps
        if self.by_nu:
            counts = training.class_counts[training.class_counts > 0]
            feasible = 2 * counts.min() / (counts.min() + counts.max())
            values = feasible * np.geomspace(*NU_SHARES, CELLS)
        else:
            values = LEAST_C * steps
        return values[:: self.stride], gammas[:: self.stride]

    def training_weights(self, weights: Floats) -> Floats:
        """[row] the weights that the solver takes: those given, or under nu all ones."""
        return np.ones(len(weights)) if self.by_nu else weights


@dataclass(frozen=True, eq=False)
class Exploration:
    """One grid, solved in folds of the training rows and on all of them."""

    training: Dataset
    """As the SVMs saw them, with any noise."""
    input_map: InputMap
    settings: Settings
    validated: Landscape
    """Cross-validated on the training rows."""
    whole: Landscape
    """Trained on all training rows. Its errors are the test rows', which `choose` never reads."""

    def fit(self, cell: Cell, workers: Workers) -> KernelModel | None:
        """The cell's SVM on all training rows, or None if it has no solution."""
        return fit_svm(
            self.training,
            self.input_map,
            value=cell.value,
            gamma=cell.gamma,
            settings=self.settings,
            workers=workers,
        )

    def allowed(self, max_vectors: float) -> Bools:
        """[C or nu, gamma] whether the cell's SVM on all training rows meets the cap."""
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
        """What selection on the test rows would report, or NaN if no cell meets the cap."""
        errors = self.whole.error_rate[self.allowed(max_vectors)]
        return float(errors.min()) if len(errors) else np.nan


def explore(
    clean: Dataset,
    observed: Floats,
    split: Split,
    *,
    grid: PaperGrid,
    random: np.random.Generator,
    workers: Workers,
    stage: str = "",
) -> Exploration:
    """Solve every cell in folds of the split's training rows, and on all of them.

    Parameters
    ----------
    clean : The rows without added noise. As in the paper, they set the scale to (-1, 1).
    observed : [row, feature] the same rows as the SVMs see them.
    split : The indices of the training rows and of the test rows, which may be none.
    grid : The cells and the number of folds.
    random : Draws the folds.
    workers : Solve the cells.
    stage : The title of the progress bar, if there is to be one.
    """
    train, test = split
    training = clean.take(train)

    def table(fitted: Ints, tested: Ints) -> FoldedPoints:
        fold = Fold(
            fitted, grid.training_weights(clean.weights[fitted]), tested, clean.weights[tested]
        )
        scaler = unit_range(clean.X[fitted])
        return FoldedPoints(scaler(observed), clean.y, [fold])

    inner_splits = folds(training, FOLDS, 1, random)[: grid.folds]
    tables = [table(train[fitted], train[tested]) for fitted, tested in inner_splits]
    tables.append(table(train, test))
    values, gammas = grid.axes(training)
    landscape = search_tables(tables, values, gammas, grid.settings, workers, stage)
    weights = grid.training_weights(training.weights)
    return Exploration(
        training=Dataset(clean.schema, observed[train], training.y, weights),
        input_map=unit_range(training.X),
        settings=grid.settings,
        validated=landscape.of_splits(slice(-1)),
        whole=landscape.of_splits(slice(-1, None)),
    )
