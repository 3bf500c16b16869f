"""What the rounding studies examine: models, each with the rows that it is tested on."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.errors import InputError, option
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.train.fit import fit_svm, leave_one_out
from slimsvm.train.problem import Settings

MOST_LEFT_OUT = 2000
"""Rows. Leave-one-out may hold a model for each."""


@dataclass(frozen=True, eq=False)
class Case:
    """One model, and the rows that it is tested on."""

    model: KernelModel
    points: Floats
    """[row, dimension] the tested rows, through the model's input map."""
    truth: Ints
    """[row] their true classes."""

    @property
    def classes(self) -> Ints:
        """[row] the model's answers in double precision."""
        scores = self.model.in_batches(self.model.score_points, self.points)
        return self.model.rule.decide(scores)


@dataclass(frozen=True, eq=False)
class StudiedSvm:
    """An SVM under study: one case for each fold of its validation, or one for a given model."""

    validation: str
    """How the rows were tested, as the report words it."""
    cases: tuple[Case, ...]
    weight_bound: float
    """C, or for a given model its largest weight."""

    @property
    def truth(self) -> Ints:
        """[row] the true classes of all cases' rows, case after case."""
        return np.concatenate([case.truth for case in self.cases])

    @property
    def classes(self) -> Ints:
        """[row] the answers in double precision, in the order of `truth`."""
        return np.concatenate([case.classes for case in self.cases])

    @property
    def mean_vectors(self) -> float:
        """The vectors of the model that a row meets, averaged over the rows."""
        counts = [len(case.model.vectors) for case in self.cases]
        rows = [len(case.truth) for case in self.cases]
        return float(np.average(counts, weights=rows))

    @property
    def largest_weight(self) -> float:
        """In magnitude, among all cases' models."""
        return max(float(np.abs(case.model.weights).max()) for case in self.cases)

    @cached_property
    def _worst_change(self) -> tuple[float, float]:
        """The factors of D and of D^2 in what a perturbation of size D can do to a score."""
        first = self.cases[0]
        if not first.model.rule.adds_up:  # a design, which is only ever studied as it is
            return _worst_change_of_strongest(first)
        imbalances = [abs(np.sign(case.model.weights).sum(axis=0)).max() for case in self.cases]
        return self.mean_vectors * (self.weight_bound + 1) + 1, float(np.mean(imbalances))

    @property
    def anguita_bound(self) -> float:
        """The perturbation that keeps a score within 1: equation 5 of Lesser et al. (2011)."""
        linear, _ = self._worst_change
        return 1 / linear

    @property
    def anguita_full_bound(self) -> float:
        """The same from equation 4, which does not take the classes' vectors as equal in number."""
        # The positive root D of quadratic D^2 + linear D = 1.
        linear, quadratic = self._worst_change
        return float(2 / (linear + np.sqrt(linear**2 + 4 * quadratic)))


def _worst_change_of_strongest(case: Case) -> tuple[float, float]:
    """As `StudiedSvm._worst_change`, on the case's rows, where the strongest vector counts.

    An exponent moves by at most D (distance + |factor| + 1) + D^2, and so does the largest.
    """
    model = case.model
    factors = np.abs(model.weights[:, 0])
    by_row = model.in_batches(
        lambda points: (model.kernel_values(points) + factors).max(axis=1), case.points
    )
    exponents = 2 if model.rule.is_by_sign else 1
    return exponents * (float(by_row.max()) + 1) + 1, exponents


def of_model(model: KernelModel, data: Dataset) -> StudiedSvm:
    """A finished model, to be studied on all of these rows."""
    case = Case(model, model.input_map(data.X), data.y)
    largest_weight = float(np.abs(model.weights).max())
    return StudiedSvm("the given model", (case,), largest_weight)


def can_leave_one_out(data: Dataset) -> bool:
    """Whether single rows may be left out: they have no groups, and no class would vanish."""
    return not data.group_names and 1 not in data.class_counts


@dataclass(frozen=True)
class Svm:
    """An untrained Gaussian SVM: one scaling and one cell, to be trained on each fold's rows."""

    input_map: InputMap
    C: float
    gamma: float
    settings: Settings = field(default_factory=Settings)

    def fit(self, data: Dataset, workers: Workers) -> KernelModel:
        """Train on all of these rows. Raises InputError if the solver does not converge."""
        model = fit_svm(
            data,
            self.input_map,
            value=self.C,
            gamma=self.gamma,
            settings=self.settings,
            workers=workers,
        )
        if model is None:
            raise InputError(
                f"the SVM with C = {self.C:g} and gamma = {self.gamma:g} did not converge"
            )
        return model

    def in_folds(
        self, name: str, data: Dataset, splits: list[Split], workers: Workers
    ) -> StudiedSvm:
        """Train once for each split of the rows. `name` is the validation's, for the report."""

        def case(split: Split) -> Case:
            train, test = split
            model = self.fit(data.take(train), workers)
            return Case(model, self.input_map(data.X[test]), data.y[test])

        cases = workers.spread(case, splits, "Training the folds")
        return StudiedSvm(name, tuple(cases), self.C)

    def leaving_one_out(self, data: Dataset, workers: Workers) -> StudiedSvm:
        """Test each row on the SVM of all others. Rows that are no support vector share a case."""
        if len(data) > MOST_LEFT_OUT or not can_leave_one_out(data):
            raise InputError(
                f"leave-one-out needs at most {MOST_LEFT_OUT:,} rows, no groups, and two rows of "
                f"every class: use {option('validation', 'k-fold')}"
            )
        points = self.input_map(data.X)
        models = workers.call(
            lambda: leave_one_out(
                data,
                self.input_map,
                C=self.C,
                gamma=self.gamma,
                settings=self.settings,
                workers=workers,
            )
        )
        cases = tuple(Case(model, points[tested], data.y[tested]) for model, tested in models)
        return StudiedSvm("leave-one-out", cases, self.C)
