"""The tuner: the most accurate scaling, C and gamma by cross-validation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, sample
from slimsvm.errors import InputError
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.train.grid import FoldedPoints, search_tables
from slimsvm.train.landscape import Cell, Landscape
from slimsvm.train.problem import Fold, Settings
from slimsvm.train.scaling import Scaling, fit_scaling
from slimsvm.tuning.fitting import FIT_ROWS, fit_converging

SETTINGS = Settings(iteration_limit=300_000)
COARSE_C = 4.0 ** np.arange(-1, 6)
COARSE_GAMMA = 4.0 ** np.arange(-3, 3)
FINE_C = 2.0 ** np.arange(-4, 14)
FINE_GAMMA = 2.0 ** np.arange(-8, 7)
"""Gammas are in units of one over the number of features."""
FURTHER_GAMMA = 2.0 ** np.arange(1, 6)
MOST_GAMMAS = 25
"""Where the largest gamma wins, the data has fine detail, and the axis grows up to this length."""
REPEATED_ROWS = 1000
"""The folds of fewer rows are repeated, up to about this many validated rows."""
COMPARED_ROWS = 8000
"""Scalings are compared in as many folds as take this many rows in all, and in two at least."""
STEADY_CELLS = 3
"""A scaling is judged by the mean of its best few cells, which is steadier than the best alone."""

Selector = Callable[[Dataset], Ints]
"""Picks features from training rows. Every fold then picks its own."""


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How hard the tuner looks."""

    rows: int
    """More are sampled down to so many."""
    folds: int
    most_repeats: int
    scalings: tuple[Scaling, ...]
    refines: bool
    """Whether the best scaling gets a finer grid."""


THOROUGH = Effort(rows=4000, folds=5, most_repeats=3, scalings=tuple(Scaling), refines=True)
"""For a design's reference SVM."""
QUICK = Effort(
    rows=2000,
    folds=4,
    most_repeats=1,
    scalings=(Scaling.STANDARD, Scaling.LOGARITHMIC),
    refines=False,
)
"""For a study that tunes hundreds."""


@dataclass(frozen=True)
class Search:
    """What the tuner found."""

    scaling: Scaling
    landscape: Landscape
    best: Cell
    rows: int
    """How many training rows the search used."""
    selector: Selector | None = None

    def fit(
        self, data: Dataset, random: np.random.Generator, workers: Workers, cell: Cell | None = None
    ) -> tuple[KernelModel, float]:
        """The SVM of a cell, by default the best, with its own scaler on up to FIT_ROWS of `data`;
        and the C that it has, which is lower than the cell's if that did not converge."""
        cell = cell or self.best
        data = sample(data, FIT_ROWS, random).observed(random)
        kernel = Kernel(KernelKind.GAUSSIAN, cell.gamma)
        features = self.selector(data) if self.selector else None
        input_map = fitted_map(self.scaling, data.X, features)
        return fit_converging(data, input_map, kernel, cell.value, workers)


def fitted_map(scaling: Scaling, X: Floats, features: Ints | None) -> InputMap:
    """The scaler for rows X, [row, feature], that reads these features alone, or else all."""
    if features is None:
        return fit_scaling(scaling, X)
    fitted = fit_scaling(scaling, X[:, features])
    return replace(fitted, features=features[fitted.features])


def search(
    training: Dataset,
    random: np.random.Generator,
    workers: Workers,
    effort: Effort = THOROUGH,
    selector: Selector | None = None,
) -> Search:
    """A coarse grid for each scaling, then perhaps a finer one for the best."""
    data = sample(training, effort.rows, random)
    repeats = int(np.clip(REPEATED_ROWS // len(data), 1, effort.most_repeats))
    splits = folds(data, effort.folds, repeats, random)
    data = data.observed(random)
    parts = workers.map(
        lambda split: _Part(split, selector(data.take(split[0])) if selector else None), splits
    )
    # Scaled features have about unit variance, so squared distances are near twice their count.
    unit_gamma = 1 / len(fitted_map(Scaling.STANDARD, data.X, parts[0].features).features)
    compared = parts[: max(2, COMPARED_ROWS // len(data))]
    scaling, landscape = _best_scaling(data, compared, effort, unit_gamma * COARSE_GAMMA, workers)
    if effort.refines:
        points = _scaled(data, parts, scaling, workers)
        landscape = _fine_grid(points, unit_gamma * FINE_GAMMA, workers)
    return Search(scaling, landscape, best_cell(landscape), len(data), selector)


def quick_svm(data: Dataset, random: np.random.Generator, workers: Workers) -> KernelModel:
    """A quick likeness of a design's reference SVM, tuned on these rows alone."""
    try:
        found = search(data, random, workers, QUICK)
    except InputError:  # too few groups for folds
        found = search(Dataset(data.schema, data.X, data.y, data.weights), random, workers, QUICK)
    return found.fit(data, random, workers)[0]


def best_cell(landscape: Landscape) -> Cell:
    """The most accurate. Raises InputError if none converged."""
    if not (best := landscape.most_accurate(1)):
        raise InputError("no SVM converged on this data")
    return best[0]


@dataclass(frozen=True, eq=False)
class _Part:
    split: Split
    features: Ints | None
    """Those that its training rows picked."""


def _scaled(
    data: Dataset, parts: list[_Part], scaling: Scaling, workers: Workers
) -> list[FoldedPoints]:
    """Each fold with its own scaler."""

    def of_part(part: _Part) -> FoldedPoints:
        train, test = part.split
        points = fitted_map(scaling, data.X[train], part.features)(data.X)
        fold = Fold(train, data.weights[train], test, data.weights[test])
        return FoldedPoints(points, data.y, [fold])

    return workers.map(of_part, parts)


def _best_scaling(
    data: Dataset, parts: list[_Part], effort: Effort, gammas: Floats, workers: Workers
) -> tuple[Scaling, Landscape]:
    landscapes = {}
    for number, scaling in enumerate(effort.scalings):
        workers.report("Comparing scalings", number, len(effort.scalings))
        if scaling is Scaling.LOGARITHMIC and fit_scaling(scaling, data.X).knee is None:
            continue  # no feature has a heavy tail
        points = _scaled(data, parts, scaling, workers)
        landscapes[scaling] = search_tables(points, COARSE_C, gammas, SETTINGS, workers)
    workers.report("Comparing scalings", len(effort.scalings), len(effort.scalings))
    best = min(landscapes, key=lambda scaling: steady_error(landscapes[scaling]))
    return best, landscapes[best]


def steady_error(landscape: Landscape) -> float:
    """The mean error of the best few cells."""
    errors = np.nan_to_num(landscape.error_rate, nan=1)
    return float(np.sort(errors, axis=None)[:STEADY_CELLS].mean())


def _fine_grid(points: list[FoldedPoints], gammas: Floats, workers: Workers) -> Landscape:
    while True:
        landscape = search_tables(points, FINE_C, gammas, SETTINGS, workers, "Searching the grid")
        if best_cell(landscape).gamma < gammas[-1] or len(gammas) >= MOST_GAMMAS:
            return landscape
        gammas = np.r_[gammas, gammas[-1] * FURTHER_GAMMA]
