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
from slimsvm.train.cell import Stopping
from slimsvm.train.dual import Dual
from slimsvm.train.gaps import with_gaps_closed
from slimsvm.train.inverse import DELAYED, Inverse
from slimsvm.train.newton import SPARE, ActiveSet
from slimsvm.train.path import Outcome, Path, solve_paths
from slimsvm.train.rows import FEATURE_STEP, GAUSSIAN, KernelRows, fill_products
from slimsvm.train.smo import Burst

LARGEST_ACTIVE_SET = 2500
"""Past this, building the inverse would keep Ctrl-C waiting for more than a second or so."""
SINGLE_BYTES, DOUBLE_BYTES = 4, 8
FEW_FEATURES = 8
"""Up to here, computing a distance again is as quick as reading it."""
VALUES_PER_TASK = 2**30
"""Coordinates that one task of `share_products` reads at most, so that Ctrl-C is prompt."""
FEWEST_SLOTS = 8
"""In the kernel cache, whatever the memory: the solvers hold a few rows at once."""


@dataclass(frozen=True)
class Settings:
    """All that defines a fit, apart from the data and the cell."""

    kernel: KernelKind = KernelKind.GAUSSIAN
    """Not the sigmoid: the solvers need a positive definite kernel."""
    degree: int = 3
    coef0: float = 0.0
    by_nu: bool = False
    """Whether a cell's value is nu, and not C."""
    tolerance: float = 1e-3
    """On the gap, as in LIBSVM."""
    iteration_limit: int = 10_000_000
    """The work that one pair of classes may take in one cell, in SMO steps."""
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

    Attributes
    ----------
    classes : The class indices that have training rows.
    class_starts : [class + 1] the first column of each of them, and last `columns`.
    columns : How many training columns there are, with padding.
    width : `columns`, and then those of the rows that are only tested.
    column_of : [row] its column, or -1 if no fold uses it.
    origin : [feature] what has been taken from every row.
    points, products, degree : As in `KernelRows`.
    """

    def __init__(
        self, X: Floats, y: Ints, folds: Sequence[Fold], settings: Settings, least_gamma: float
    ) -> None:
        self.y = y
        self.folds = folds
        self.settings = settings

        trains = np.zeros(len(y), bool)
        tester = np.full(len(y), -1)  # the fold that tests each row
        for number, fold in enumerate(folds):
            trains[fold.train] = True
            tester[fold.test] = number
        # Within a class, the test rows of one fold lie side by side.
        training = np.flatnonzero(trains)
        training = training[np.lexsort((tester[training], y[training]))]
        tested_only = np.flatnonzero(~trains & (tester >= 0))

        self.classes, counts = np.unique(y[training], return_counts=True)
        self.class_starts = np.r_[0, np.cumsum([padded(count) for count in counts])]
        self.columns = int(self.class_starts[-1])
        self.width = self.columns + padded(len(tested_only))
        padding_before = self.class_starts[:-1] - (np.cumsum(counts) - counts)
        self.column_of = np.full(len(y), -1)
        self.column_of[training] = np.arange(len(training)) + np.repeat(padding_before, counts)
        self.column_of[tested_only] = self.columns + np.arange(len(tested_only))

        # Only the polynomial kernel depends on the origin. Centring saves float32's digits.
        self.origin: Floats
        if settings.kernel is KernelKind.POLYNOMIAL:
            self.degree = settings.degree
            self.origin = np.zeros(X.shape[1])
        elif settings.kernel is KernelKind.GAUSSIAN:
            X = with_gaps_closed(X, least_gamma)
            self.degree = GAUSSIAN
            self.origin = X[training].mean(axis=0)
        else:
            self.degree = 1
            self.origin = central_point(X[training])
        features = X.shape[1] + -X.shape[1] % FEATURE_STEP
        self.points = aligned((self.width // LANES, features, LANES), np.float32)
        used = self.column_of >= 0
        block, lane = np.divmod(self.column_of[used], LANES)
        self.points[block, : X.shape[1], lane] = X[used] - self.origin
        self.products = aligned((0, self.width), np.float32)

    def share_products(self, workers: Workers) -> None:
        """Compute the distances once for all gammas, if they fit and reading them is cheaper."""
        too_large = SINGLE_BYTES * self.columns * self.width > self.settings.memory // 4
        if too_large or self.points.shape[1] <= FEW_FEATURES:
            return
        products = aligned((self.columns, self.width), np.float32)
        even_share = math.ceil(self.columns / workers.count)
        step = max(1, min(VALUES_PER_TASK // self.points.size, even_share))

        def fill(first: int) -> None:
            last = min(first + step, self.columns)
            fill_products(self.points, self.degree, products, first, last)

        workers.map(fill, range(0, self.columns, step))
        self.products = products


class Trial:
    """One fold of a problem, along one path of `values`, in the problem's columns.

    Attributes
    ----------
    cells : The feasible part of `values`: a large nu asks for more rows than a class has.
    path : That part, as the solver takes it.
    places : [test row] where its votes are, among `place_count`.
    truth : [test row] its position in `problem.classes`, or -1 if its class is not trained on.
    test_weights : [test row]
    """

    def __init__(self, problem: Problem, fold: Fold, values: Floats, workers: Workers) -> None:
        settings = problem.settings
        bounds = aligned((problem.columns,), np.float64)
        bounds[problem.column_of[fold.train]] = fold.weights
        columns = np.sort(problem.column_of[fold.train])
        edges: Ints = np.asarray(np.searchsorted(columns, problem.class_starts))
        class_rows = np.diff(edges)
        first_and_last = np.column_stack([columns[edges[:-1]], columns[edges[1:] - 1] + LANES])

        # Votes are kept only for the blocks of LANES columns that hold a test row.
        block, lane = np.divmod(problem.column_of[fold.test], LANES)
        blocks = np.unique(block)
        self.places = np.searchsorted(blocks, block) * LANES + lane
        self.place_count = len(blocks) * LANES
        block_runs = np.setxor1d(blocks, blocks + 1, assume_unique=True).reshape(-1, 2)
        truth = problem.y[fold.test]
        rank = np.searchsorted(problem.classes, truth)
        self.truth = np.where(problem.classes.take(rank, mode="clip") == truth, rank, -1)
        self.test_weights = np.ascontiguousarray(fold.test_weights, np.float64)

        fewest, most = class_rows.min(), class_rows.max()
        feasible = values * (fewest + most) / 2 <= fewest if settings.by_nu else values > 0
        self.cells = slice(len(values) - int(feasible.sum()), None)
        self.path = Path(
            values=np.ascontiguousarray(values[self.cells], np.float64),
            class_spans=first_and_last // LANES * LANES,
            class_rows=class_rows,
            bounds=bounds,
            start=np.zeros((0, problem.columns)),
            test_spans=block_runs * LANES,
            stopping=Stopping(
                tolerance=float(settings.tolerance),
                iteration_limit=int(settings.iteration_limit),
                flag=workers.stop,
            ),
        )


def _kernel_rows(problem: Problem) -> KernelRows:
    """An empty cache, in half of the worker's memory."""
    settings = problem.settings
    affordable = settings.memory // 2 // (SINGLE_BYTES * problem.width)
    slots = min(problem.columns, max(FEWEST_SLOTS, affordable))
    coef0 = settings.coef0 if settings.kernel is KernelKind.POLYNOMIAL else 0.0
    return KernelRows(
        points=problem.points,
        products=problem.products,
        values=aligned((slots, problem.width), np.float32),
        diagonal=aligned((problem.columns,), np.float32),
        slot=np.empty(problem.columns, np.intp),
        owner=np.empty(slots, np.intp),
        last_use=np.zeros(slots, np.intp),
        counts=np.zeros(2, np.intp),
        constants=np.array([np.nan, coef0]),  # NaN equals no gamma, so the first use resets it
        degree=problem.degree,
    )


def _active_set(problem: Problem) -> ActiveSet:
    """An empty active set, whose inverse takes a quarter of the worker's memory at most."""
    largest_pair = int(np.sort(np.diff(problem.class_starts))[-2:].sum())
    affordable = math.isqrt(problem.settings.memory // 4 // DOUBLE_BYTES)
    members = min(largest_pair + 2 * LANES, affordable, LARGEST_ACTIVE_SET)
    # An odd number of vectors a row keeps the columns from sharing cache sets.
    capacity = padded(members + SPARE) | LANES
    terms, vectors, products = aligned((3, DELAYED, capacity), np.float64)
    return ActiveSet(
        inverse=Inverse(
            matrix=aligned((capacity, capacity), np.float64),
            terms=terms,
            scales=np.zeros(DELAYED),
            counts=np.zeros(2, np.intp),
        ),
        member=np.zeros(capacity, np.intp),
        is_member=np.zeros(problem.columns, np.intp),
        group_size=np.zeros(2, np.intp),
        ridge=np.zeros(1),
        vectors=vectors,
        products=products,
    )


class Solver:
    """One thread's working memory for a problem, reused from gamma to gamma."""

    def __init__(self, problem: Problem) -> None:
        length = problem.width + LANES  # `add_rows` writes a little past the end of its lists
        arrays = iter(aligned((10, length), np.float64))
        self.rows = _kernel_rows(problem)
        self.dual = Dual(
            spans=np.zeros((2, 2), np.intp),
            groups=2 if problem.settings.by_nu else 1,
            lower=next(arrays),
            upper=next(arrays),
            beta=next(arrays),
            applied=next(arrays),
            output=next(arrays),
            residual=next(arrays),
            level=np.zeros(2),
            columns=np.zeros(length, np.intp),
            factors=next(arrays),
        )
        self.scores, self.scored, self.previous = arrays
        self.burst = Burst(*aligned((3, problem.columns), np.float32))
        self.active = _active_set(problem)

    def solve(self, trial: Trial, gamma: float) -> Outcome:
        """Every cell of the trial's path, for every pair of classes, at one gamma."""
        cells = len(trial.path.values)
        classes = len(trial.path.class_rows)
        columns = len(trial.path.bounds)
        out = Outcome(
            converged=np.ones(cells, bool),
            support=np.zeros((cells, columns), bool),
            votes=np.zeros((cells, classes, trial.place_count), np.float32),
            weights=np.zeros((classes - 1, columns)),
            bias=np.zeros(math.comb(classes, 2)),
            scores=self.scores,
            scored=self.scored,
            previous=self.previous,
        )
        solve_paths(self.rows, self.dual, self.burst, self.active, trial.path, out, float(gamma))
        return out
