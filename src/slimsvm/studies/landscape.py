"""Error and vector count over the whole grid, and both epsilon-constrained picks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.splits import hold_out, sample
from slimsvm.errors import InputError
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers, with_one_blas_thread
from slimsvm.stats.accuracy import Accuracy, assess
from slimsvm.studies.paper_grid import PaperGrid, explore
from slimsvm.train.landscape import Cell, Landscape

MOST_ROWS = 2000
"""Training rows. The time grows faster than their square."""


@dataclass(frozen=True)
class Pick:
    rule: str
    cell: Cell
    vectors: int
    accuracy: Accuracy
    """On test rows that played no part in the pick."""


@dataclass(frozen=True, eq=False)
class LandscapeStudy:
    landscape: Landscape
    """Errors are cross-validated; vectors are those of the SVM on all training rows."""
    picks: tuple[Pick, ...]
    """The most accurate cell, the smallest within the loss, and the best under the cap."""
    training_rows: int
    sampled: bool


@with_one_blas_thread
def study_landscape(
    data: Dataset,
    by_nu: bool = False,
    max_loss: float = 1.0,
    max_vectors: int | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> LandscapeStudy:
    """The cap is by default half the vectors of the most accurate cell, or the fewest of any."""
    workers, random = workers or Workers(), np.random.default_rng(seed)
    data = examined(data)
    available, test = map(data.take, hold_out(data, random))
    training = sample(available, MOST_ROWS, random)
    everything = np.arange(len(training)), np.arange(0)
    found = explore(
        training, training.X, everything, PaperGrid(by_nu), random, workers, "Searching the grid"
    )
    landscape = found.validated.with_vectors_of(found.whole)
    if np.isnan(landscape.error_rate).all():
        raise InputError("no SVM converged on this data")

    def pick(rule: str, cell: Cell, model: KernelModel | None) -> Pick:
        if model is None:
            raise InputError(f"the SVM at {cell.value:g} and gamma {cell.gamma:g} did not converge")
        return Pick(rule, cell, len(model.vectors), assess(model.class_indices(test.X), test))

    def under(rule: str, cap: float) -> Pick:
        cell = landscape.least_error(cap)  # or the fewest that any cell has, in a BudgetError
        return pick(rule, *(found.choose(cap, workers) or (cell, found.fit(cell, workers))))

    best = under("most accurate", np.inf)
    small = landscape.fewest_vectors(best.cell.error + max_loss / 100 + 1e-12)
    cap = max_vectors or int(max(best.vectors // 2, landscape.pareto_front()[0].vectors))
    margin = f"{max_loss:g} point{'s' * (max_loss != 1)}"
    picks = (
        best,
        pick(f"fewest vectors within {margin}", small, found.fit(small, workers)),
        under(f"most accurate with at most {cap} vectors", cap),
    )
    return LandscapeStudy(landscape, picks, len(training), len(training) < len(available))
