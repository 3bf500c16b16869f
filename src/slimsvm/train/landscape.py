"""The result of a grid search, and the choice of a cell by error and support-vector count."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from slimsvm.errors import BudgetError
from slimsvm.runtime.arrays import Bools, Floats, Ints

ERROR_DECIMALS = 12
"""Error rates that agree to this many places differ only by the order of their sums."""


@dataclass(frozen=True)
class Cell:
    """One point of a grid, with its results over all splits."""

    value: float
    """C or nu."""
    gamma: float
    error: float
    """The share of all splits' test rows that was misclassified."""
    vectors: float
    """The mean over the splits."""


@dataclass(frozen=True, eq=False)
class Landscape:
    """The errors and support-vector counts of a grid of SVMs, as `search_grid` returns them.

    Choose a `Cell` with `least_error`, `fewest_vectors` or `pareto_front`, or plot `error_rate`
    and `mean_vectors`. An infeasible cell, whose nu is too large, is unconverged and holds -1.

    Attributes
    ----------
    parameter : What `values` are values of, "C" or "nu".
    values, gammas : The two axes, in the order in which they were given.
    errors : [split, value, gamma] misclassified test rows.
    vectors : [split, value, gamma] support vectors.
    converged : [split, value, gamma] whether the solver met its tolerance.
    weighted_errors : As `errors`, with each test row counted by its weight.
    test_weight : [split] the weight of all test rows. In `search_grid`, each weighs 1.
    """

    parameter: Literal["C", "nu"]
    values: Floats
    gammas: Floats
    errors: Ints
    vectors: Ints
    converged: Bools
    weighted_errors: Floats
    test_weight: Floats

    @cached_property
    def error_rate(self) -> Floats:
        """[value, gamma] the share of test rows that is wrong; NaN unless every split converged."""
        rate = self.weighted_errors.sum(axis=0) / (self.test_weight.sum() or 1.0)
        return np.where(self.converged.all(axis=0), rate, np.nan)

    @cached_property
    def mean_vectors(self) -> Floats:
        """[value, gamma] support vectors in a split; NaN unless every split converged."""
        return np.where(self.converged.all(axis=0), self.vectors.mean(axis=0), np.nan)

    def of_splits(self, splits: slice) -> Landscape:
        """The same grid, with the results of only these splits."""
        by_split = "errors", "vectors", "converged", "weighted_errors", "test_weight"
        return replace(self, **{name: getattr(self, name)[splits] for name in by_split})

    def with_vectors_of(self, other: Landscape) -> Landscape:
        """These errors, with the vector counts of another landscape's only split."""
        vectors = np.broadcast_to(other.vectors, self.vectors.shape)
        return replace(self, vectors=vectors, converged=self.converged & other.converged)

    def most_accurate(self, count: int, allowed: Bools | bool = True) -> list[Cell]:
        """Up to `count` converged cells by rising error, among the `allowed` [value, gamma].

        Among cells of equal error, the best neighbours come first, then the fewest vectors.
        """
        error = self.error_rate.round(ERROR_DECIMALS)
        worst = np.fmax.reduce(error, axis=None)
        edged = np.pad(np.nan_to_num(error, nan=worst), 1, mode="edge")
        around = np.lib.stride_tricks.sliding_window_view(edged, (3, 3)).mean(axis=(2, 3))
        order = np.lexsort((self.mean_vectors.ravel(), around.ravel(), error.ravel()))
        eligible = (np.isfinite(error) & allowed).ravel()
        best = order[eligible[order]][:count]
        return [self.cell(*divmod(int(at), len(self.gammas))) for at in best]

    def cell(self, value: int, gamma: int) -> Cell:
        """The cell at these positions in `values` and `gammas`."""
        return Cell(
            value=float(self.values[value]),
            gamma=float(self.gammas[gamma]),
            error=float(self.error_rate[value, gamma]),
            vectors=float(self.mean_vectors[value, gamma]),
        )

    def cells(self) -> list[Cell]:
        """The cells that converged on every split, by rising vector count, then error.

        Raises BudgetError if there is none.
        """
        cells = [self.cell(i, j) for i, j in np.argwhere(np.isfinite(self.error_rate))]
        if not cells:
            raise BudgetError("no cell of the grid converged")
        return sorted(cells, key=lambda cell: (cell.vectors, cell.error))

    def pareto_front(self) -> list[Cell]:
        """The cells that no other beats on both counts, by rising vector count."""
        front: list[Cell] = []
        for cell in self.cells():
            if not front or cell.error < front[-1].error:
                front.append(cell)
        return front

    def least_error(self, max_vectors: float = np.inf) -> Cell:
        """The most accurate cell with at most `max_vectors` support vectors, on average.

        Raises BudgetError, with the nearest miss, if there is none.
        """
        front = self.pareto_front()
        allowed = [cell for cell in front if cell.vectors <= max_vectors]
        if not allowed:
            raise BudgetError(
                f"no cell has at most {max_vectors:g} vectors; the fewest is {front[0].vectors:g}"
            )
        return allowed[-1]

    def fewest_vectors(self, max_error: float) -> Cell:
        """The smallest cell whose error, as a fraction, is at most `max_error`.

        Raises BudgetError, with the nearest miss, if there is none.
        """
        front = self.pareto_front()
        allowed = [cell for cell in front if cell.error <= max_error]
        if not allowed:
            raise BudgetError(
                f"no cell's error is at most {max_error:g}; the least is {front[-1].error:g}"
            )
        return allowed[0]
