"""Training and test rows laid out for the solvers, and the memory that solving them takes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimsvm.model.far import central_point
from slimsvm.model.kernel import KernelKind
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.simd import LANES, aligned, padded
from slimsvm.train.dual import Dual
from slimsvm.train.gaps import with_gaps_closed
from slimsvm.train.inverse import DELAYED, Inverse
from slimsvm.train.newton import SPARE, ActiveSet
from slimsvm.train.path import Outcome, Path, solve_paths
from slimsvm.train.rows import FEATURE_STEP, GAUSSIAN, KernelRows, fill_products
from slimsvm.train.smo import Burst

LARGEST_ACTIVE_SET = 2500
"""Past this, building the inverse would keep Ctrl-C waiting for more than a second or so."""


@dataclass(frozen=True)
class Settings:
    """All that defines a fit, apart from the data and the cell."""

    kernel: KernelKind = KernelKind.GAUSSIAN
    degree: int = 3
    coef0: float = 0.0
    by_nu: bool = False
    tolerance: float = 1e-3
    iteration_limit: int = 10_000_000
    memory: int = 512 * 2**20
    """Bytes a worker may use: half for kernel rows, a quarter each for distances and Newton."""


@dataclass(frozen=True)
class Fold:
    """Which rows train and which are tested, with the weight of each."""

    train: Ints
    weights: Floats
    test: Ints
    test_weights: Floats


class Problem:
    """Rows, and one or more folds over them that share one kernel matrix.

    The folds must train on the same classes, each on a row at most once. In a fold, a column that
    it does not train on is a multiplier bounded to zero. It is solved for no gamma below
    `least_gamma`.
    """

    def __init__(
        self, X: Floats, y: Ints, folds: Sequence[Fold], settings: Settings, least_gamma: float
    ) -> None:
        self.y, self.folds, self.settings = y, folds, settings
        trains, tester = np.zeros(len(y), bool), np.full(len(y), -1)
        for number, fold in enumerate(folds):
            trains[fold.train], tester[fold.test] = True, number
        # Within a class, the test rows of one fold lie side by side.
        training = np.flatnonzero(trains)
        training = training[np.lexsort((tester[training], y[training]))]
        tested_only = np.flatnonzero(~trains & (tester >= 0))
        self.classes, counts = np.unique(y[training], return_counts=True)
        starts = np.r_[0, np.cumsum([padded(count) for count in counts])]
        self.columns = int(starts[-1])
        self.width = self.columns + padded(len(tested_only))
        self.class_starts = starts
        self.column_of = np.full(len(y), -1)
        gaps = np.repeat(starts[:-1] - (np.cumsum(counts) - counts), counts)
        self.column_of[training] = np.arange(len(training)) + gaps
        self.column_of[tested_only] = self.columns + np.arange(len(tested_only))

        # Only the polynomial kernel depends on the origin. Centring saves float32's digits.
        self.origin: Floats
        if settings.kernel is KernelKind.POLYNOMIAL:
            self.origin = np.zeros(X.shape[1])
        elif settings.kernel is KernelKind.GAUSSIAN:
            X = with_gaps_closed(X, least_gamma)
            self.origin = X[training].mean(axis=0)
        else:
            self.origin = central_point(X[training])
        self.degree = {KernelKind.GAUSSIAN: GAUSSIAN, KernelKind.LINEAR: 1}.get(
            settings.kernel, settings.degree
        )
        features = X.shape[1] + -X.shape[1] % FEATURE_STEP
        self.points = aligned((self.width // LANES, features, LANES), np.float32)
        used = self.column_of >= 0
        block, lane = np.divmod(self.column_of[used], LANES)
        self.points[block, : X.shape[1], lane] = X[used] - self.origin
        self.products = aligned((0, self.width), np.float32)

    def share_products(self, workers: Workers) -> None:
        """Compute the distances once for all gammas, if they fit and reading them is cheaper."""
        if 4 * self.columns * self.width > self.settings.memory // 4 or self.points.shape[1] <= 8:
            return
        products = aligned((self.columns, self.width), np.float32)
        step = max(1, min(2**30 // self.points.size, -(-self.columns // workers.count)))

        def fill(first: int) -> None:
            fill_products(
                self.points, self.degree, products, first, min(first + step, self.columns)
            )

        workers.map(fill, range(0, self.columns, step))
        self.products = products


class Trial:
    """One fold of a problem, along one path, in the problem's columns."""

    def __init__(self, problem: Problem, fold: Fold, values: Floats, workers: Workers) -> None:
        settings, columns = problem.settings, np.sort(problem.column_of[fold.train])
        bounds = aligned((problem.columns,), np.float64)
        bounds[problem.column_of[fold.train]] = fold.weights
        edges: Ints = np.asarray(np.searchsorted(columns, problem.class_starts))
        class_rows = np.diff(edges)
        first_and_last = np.column_stack([columns[edges[:-1]], columns[edges[1:] - 1] + LANES])

        block, lane = np.divmod(problem.column_of[fold.test], LANES)
        blocks = np.unique(block)
        self.places = np.searchsorted(blocks, block) * LANES + lane
        self.place_count = len(blocks) * LANES
        runs = np.setxor1d(blocks, blocks + 1, assume_unique=True).reshape(-1, 2)
        truth = problem.y[fold.test]
        rank = np.searchsorted(problem.classes, truth)
        self.truth = np.where(problem.classes.take(rank, mode="clip") == truth, rank, -1)
        self.test_weights = np.ascontiguousarray(fold.test_weights, np.float64)

        fewest, most = class_rows.min(), class_rows.max()
        feasible = values * (fewest + most) / 2 <= fewest if settings.by_nu else values > 0
        self.cells = slice(len(values) - int(feasible.sum()), None)
        """The feasible part of the path."""
        self.path = Path(
            np.ascontiguousarray(values[self.cells], np.float64),
            first_and_last // LANES * LANES,
            class_rows,
            bounds,
            np.zeros((0, problem.columns)),
            runs * LANES,
            float(settings.tolerance),
            int(settings.iteration_limit),
            workers.stop,
        )


class Solver:
    """One thread's working memory for a problem, reused from gamma to gamma."""

    def __init__(self, problem: Problem) -> None:
        settings, columns, width = problem.settings, problem.columns, problem.width
        slots = min(columns, max(8, settings.memory // 2 // (4 * width)))
        self.rows = KernelRows(
            problem.points,
            problem.products,
            aligned((slots, width), np.float32),
            aligned((columns,), np.float32),
            np.empty(columns, np.intp),
            np.empty(slots, np.intp),
            np.zeros(slots, np.intp),
            np.zeros(2, np.intp),
            np.array([np.nan, settings.coef0 if settings.kernel is KernelKind.POLYNOMIAL else 0.0]),
            problem.degree,
        )
        lower, upper, beta, applied, output, residual, factors, *self.scratch = aligned(
            (10, width + LANES), np.float64
        )
        self.dual = Dual(
            np.zeros((2, 2), np.intp),
            2 if settings.by_nu else 1,
            lower,
            upper,
            beta,
            applied,
            output,
            residual,
            np.zeros(2),
            np.zeros(width + LANES, np.intp),
            factors,
        )
        self.burst = Burst(*aligned((3, columns), np.float32))
        largest_pair = int(np.sort(np.diff(problem.class_starts))[-2:].sum())
        members = min(largest_pair + 2 * LANES, math.isqrt(settings.memory // 32))
        # An odd number of vectors a row keeps the columns from sharing cache sets.
        capacity = padded(min(members, LARGEST_ACTIVE_SET) + SPARE) | LANES
        terms, vectors, products = aligned((3, DELAYED, capacity), np.float64)
        matrix = aligned((capacity, capacity), np.float64)
        self.active = ActiveSet(
            Inverse(matrix, terms, np.zeros(DELAYED), np.zeros(2, np.intp)),
            np.zeros(capacity, np.intp),
            np.zeros(columns, np.intp),
            np.zeros(2, np.intp),
            np.zeros(1),
            vectors,
            products,
        )

    def solve(self, trial: Trial, gamma: float) -> Outcome:
        cells, classes = len(trial.path.values), len(trial.path.class_rows)
        columns = len(trial.path.bounds)
        out = Outcome(
            np.ones(cells, bool),
            np.zeros((cells, columns), bool),
            np.zeros((cells, classes, trial.place_count), np.float32),
            np.zeros((classes - 1, columns)),
            np.zeros(classes * (classes - 1) // 2),
            *self.scratch,
        )
        solve_paths(self.rows, self.dual, self.burst, self.active, trial.path, out, float(gamma))
        return out
