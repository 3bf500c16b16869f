"""Training and test rows laid out for the solvers, and the memory that solving them takes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from slimsvm.arrays import Floats, Ints
from slimsvm.model.kernel import KernelKind
from slimsvm.parallel import Workers
from slimsvm.simd import LANES, padded
from slimsvm.train.dual import Dual
from slimsvm.train.inverse import DELAYED, Inverse
from slimsvm.train.newton import SPARE, ActiveSet
from slimsvm.train.path import Outcome, Path, solve_paths
from slimsvm.train.rows import GAUSSIAN, KernelRows, aligned, fill_products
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


class Problem:
    """One training set with its test rows. Threads share it; each brings its own `Solver`."""

    def __init__(
        self, X: Floats, y: Ints, weights: Floats, X_test: Floats, settings: Settings
    ) -> None:
        self.settings = settings
        self.classes, self.class_rows = np.unique(y, return_counts=True)
        ends = np.cumsum([padded(count) for count in self.class_rows])
        self.class_spans = np.column_stack([np.r_[0, ends[:-1]], ends])
        self.columns = int(ends[-1])
        self.width = self.columns + padded(len(X_test))
        self.test_rows = len(X_test)
        self.column_of = np.empty(len(y), np.intp)
        self.column_of[np.argsort(y, kind="stable")] = np.concatenate(
            [s + np.arange(n) for s, n in zip(self.class_spans[:, 0], self.class_rows, strict=True)]
        )
        self.bounds = aligned((self.columns,), np.float64)
        self.bounds[self.column_of] = weights

        # Only the polynomial kernel depends on the origin. Centring saves float32's digits.
        polynomial = settings.kernel is KernelKind.POLYNOMIAL
        self.origin = np.zeros(X.shape[1]) if polynomial else X.mean(axis=0)
        self.degree = {KernelKind.GAUSSIAN: GAUSSIAN, KernelKind.LINEAR: 1}.get(
            settings.kernel, settings.degree
        )
        points = np.zeros((self.width, X.shape[1]), np.float32)
        points[self.column_of] = X - self.origin
        points[self.columns : self.columns + len(X_test)] = X_test - self.origin
        self.points = aligned((self.width // LANES, X.shape[1], LANES), np.float32)
        self.points[:] = points.reshape(-1, LANES, X.shape[1]).transpose(0, 2, 1)
        self.products = aligned((0, self.width), np.float32)

    def share_products(self, workers: Workers) -> None:
        """Compute the distances once for all gammas, if they fit in memory."""
        if 4 * self.columns * self.width > self.settings.memory // 4:
            return
        products = aligned((self.columns, self.width), np.float32)
        rows_a_call = max(1, 2**30 // self.points.size)
        for first in range(0, self.columns, rows_a_call):
            last = min(first + rows_a_call, self.columns)
            fill_products(self.points, self.degree, products, first, last)
            workers.check()
        self.products = products

    def largest_nu(self) -> float:
        fewest, most = self.class_rows.min(), self.class_rows.max()
        return float(2 * fewest / (fewest + most))


class Solver:
    """The working memory for one problem and one path, reused from gamma to gamma."""

    def __init__(self, problem: Problem, values: Floats, workers: Workers) -> None:
        settings, columns, width = problem.settings, problem.columns, problem.width
        classes = len(problem.classes)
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
            np.array([0.0, settings.coef0 if settings.kernel is KernelKind.POLYNOMIAL else 0.0]),
            problem.degree,
        )
        lower, upper, beta, applied, output, residual, factors, scored, previous = aligned(
            (9, width + LANES), np.float64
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
        largest_pair = int(np.sort(problem.class_rows)[-2:].sum())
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
        self.path = Path(
            np.ascontiguousarray(values, np.float64),
            problem.class_spans,
            problem.class_rows,
            problem.bounds,
            np.array([[columns, width]]),
            float(settings.tolerance),
            int(settings.iteration_limit),
            workers.stop,
        )
        self.outcome = Outcome(
            np.empty(len(values), bool),
            np.empty((len(values), columns), bool),
            np.empty((len(values), classes, problem.test_rows), np.float32),
            np.zeros((classes - 1, columns)),
            np.zeros(classes * (classes - 1) // 2),
            scored,
            previous,
        )

    def solve(self, gamma: float) -> Outcome:
        """The outcome is valid until the next call."""
        out = self.outcome
        out.converged.fill(True)
        out.support.fill(False)
        out.votes.fill(0)
        solve_paths(self.rows, self.dual, self.burst, self.active, self.path, out, float(gamma))
        return out
