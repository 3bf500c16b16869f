"""What a study examines: models, each with the rows that it is tested on."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.errors import InputError
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.train.fit import fit_svm, leave_one_out
from slimsvm.train.problem import Settings

MOST_LEFT_OUT = 2000


@dataclass(frozen=True, eq=False)
class Case:
    model: KernelModel
    points: Floats
    """The tested rows, through the model's input map."""
    truth: Ints

    @property
    def classes(self) -> Ints:
        """In double precision."""
        return self.model.rule.decide(self.model.in_batches(self.model.score_points, self.points))


@dataclass(frozen=True, eq=False)
class StudiedSvm:
    validation: str
    cases: tuple[Case, ...]
    weight_bound: float
    """C, or for a given model its largest weight."""

    @property
    def truth(self) -> Ints:
        return np.concatenate([case.truth for case in self.cases])

    @property
    def classes(self) -> Ints:
        return np.concatenate([case.classes for case in self.cases])

    @property
    def mean_vectors(self) -> float:
        counts = [len(case.model.vectors) for case in self.cases]
        return float(np.average(counts, weights=[len(case.truth) for case in self.cases]))

    @property
    def largest_weight(self) -> float:
        return max(float(np.abs(case.model.weights).max()) for case in self.cases)

    @property
    def anguita_bound(self) -> float:
        """The perturbation that keeps a score within 1: equation 5 of Lesser et al. (2011)."""
        return 1 / (self.mean_vectors * (self.weight_bound + 1) + 1)

    @property
    def anguita_full_bound(self) -> float:
        """The same from equation 4, which does not take the classes' vectors as equal in number."""
        signs = [abs(np.sign(case.model.weights).sum(axis=0)).max() for case in self.cases]
        linear = 1 / self.anguita_bound
        return float(2 / (linear + np.sqrt(linear**2 + 4 * np.mean(signs))))


def of_model(model: KernelModel, data: Dataset) -> StudiedSvm:
    case = Case(model, model.input_map(data.X), data.y)
    return StudiedSvm("the given model", (case,), float(np.abs(model.weights).max()))


@dataclass(frozen=True)
class Svm:
    """One cell and one scaling, to be trained on each fold's rows."""

    input_map: InputMap
    C: float
    gamma: float
    settings: Settings = field(default_factory=Settings)

    def fit(self, data: Dataset, workers: Workers) -> KernelModel:
        rows = data.X, data.y, data.weights, self.input_map, data.schema
        model = fit_svm(*rows, self.C, self.gamma, self.settings, workers)
        if model is None:
            raise InputError(
                f"the SVM with C = {self.C:g} and gamma = {self.gamma:g} did not converge"
            )
        return model

    def in_folds(
        self, name: str, data: Dataset, splits: list[Split], workers: Workers
    ) -> StudiedSvm:
        def case(split: Split) -> Case:
            model = self.fit(data.take(split[0]), workers)
            return Case(model, self.input_map(data.X[split[1]]), data.y[split[1]])

        return StudiedSvm(name, tuple(workers.spread(case, splits, "Training the folds")), self.C)

    def leaving_one_out(self, data: Dataset, workers: Workers) -> StudiedSvm:
        if len(data) > MOST_LEFT_OUT or data.group_names or 1 in data.class_counts:
            raise InputError(
                f"leave-one-out needs at most {MOST_LEFT_OUT:,} rows, no groups, and two rows of "
                "every class: use --validation k-fold"
            )
        rows = data.X, data.y, data.weights, self.input_map, data.schema
        points = self.input_map(data.X)
        models = workers.call(
            lambda: leave_one_out(*rows, self.C, self.gamma, self.settings, workers)
        )
        cases = tuple(Case(model, points[tested], data.y[tested]) for model, tested in models)
        return StudiedSvm("leave-one-out", cases, self.C)
