"""An SVM like a given model, for folds: the model itself may know their held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, sample
from slimsvm.designer.operating_point import has_support_vectors, largest_multipliers
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.train.grid import FoldedPoints, search_tables
from slimsvm.train.problem import Fold
from slimsvm.train.scaling import Scaling, fit_scaling
from slimsvm.tuning.fitting import FIT_ROWS, fit_converging
from slimsvm.tuning.search import COARSE_C, SETTINGS, THOROUGH, best_cell, fitted_map, search

SAME_ROW = 1e-4
"""A row is a vector, to the digits that files keep, within this share of their total variance."""
RANKING_ROWS = 2000
RANKING_TREES = 50


def may_have_seen(model: KernelModel, data: Dataset) -> bool:
    """False only if the vectors are rows, and none is one of these.

    An SVM is the same without the rows that are not its support vectors, so it knows nothing of
    them. With groups, it may still know other rows of the same group.
    """
    if data.groups is not None or not has_support_vectors(model):
        return True
    radius_squared = SAME_ROW * _spread(model.vectors)
    likeness = Kernel(KernelKind.GAUSSIAN, 1 / radius_squared).against(model.vectors)
    nearest = model.in_batches(lambda rows: likeness(model.input_map(rows)).max(axis=1), data.X)
    return bool(nearest.max() > np.exp(-1))


@dataclass(frozen=True, eq=False)
class StandIn:
    """How to train an SVM with a given model's features, class weights and kind of kernel."""

    model: KernelModel
    class_weights: Floats
    kernel: Kernel
    C: float
    scaling: Scaling | None = None
    """Fitted in place of the model's input map, where that was learnt with the vectors."""

    @classmethod
    def of(
        cls,
        model: KernelModel,
        class_weights: Floats,
        training: Dataset,
        random: np.random.Generator,
        workers: Workers,
    ) -> StandIn:
        """Support vectors show their C. For other models it is searched for on the rows."""
        if has_support_vectors(model):
            C = float(np.max(largest_multipliers(model) / class_weights))
            return cls(model, class_weights, model.kernel, C)
        class_weights = class_weights / class_weights[training.y].mean()
        data = replace(training, weights=class_weights[training.y]).observed(random)
        if model.kernel.kind is KernelKind.LINEAR:
            C = _best_linear_c(
                sample(data, THOROUGH.rows, random), model.input_map, random, workers
            )
            return cls(model, class_weights, model.kernel, C)
        found = search(replace(data, X=data.X[:, model.input_map.features]), random, workers)
        kernel = Kernel(KernelKind.GAUSSIAN, found.best.gamma)
        return cls(model, class_weights, kernel, found.best.value, found.scaling)

    def _rows(self, data: Dataset, random: np.random.Generator) -> Dataset:
        weighted = replace(data, weights=self.class_weights[data.y])
        return sample(weighted, FIT_ROWS, random).observed(random)

    def fit(self, data: Dataset, random: np.random.Generator, workers: Workers) -> KernelModel:
        """The SVM on these rows, and on the model's own features."""
        data, input_map = self._rows(data, random), self.model.input_map
        if self.scaling:
            input_map = fitted_map(self.scaling, data.X, input_map.features)
        return fit_converging(data, input_map, self.kernel, self.C, workers)[0]

    def selects(self, data: Dataset) -> bool:
        """Whether the model leaves out a feature that varies."""
        varying = fit_scaling(Scaling.STANDARD, data.X).features
        return not np.isin(varying, self.model.input_map.features).all()

    def accuracy_from_scratch(
        self,
        training: Dataset,
        splits: Sequence[Split],
        random: np.random.Generator,
        workers: Workers,
    ) -> float:
        """The validated accuracy when each fold also selects and projects features for itself.

        The model's own selection may have been made with the rows that a fold holds out. How is not
        known, so the folds use the ranking that comes nearest to it on all rows.
        """
        own = self.model.input_map.features
        by_trees = None
        if self.selects(training):
            by_trees = max(
                (False, True),
                key=lambda trees: np.isin(_best(training, len(own), trees, random), own).sum(),
            )
        right, weights = [], []
        for train, held in splits:
            data = self._rows(training.take(train), random)
            features = own if by_trees is None else _best(data, len(own), by_trees, random)
            svm, _ = fit_converging(data, self._map(data.X, features), self.kernel, self.C, workers)
            test = training.take(held).observed(random)
            right.append(svm.class_indices(test.X) == test.y)
            weights.append(test.weights)
        return float(np.average(np.concatenate(right), weights=np.concatenate(weights)))

    def _map(self, X: Floats, features: Ints) -> InputMap:
        """An input map like the model's, with nothing that was learnt from other rows than X."""
        if self.scaling:
            return fitted_map(self.scaling, X, features)
        own = self.model.input_map
        fresh = replace(own, matrix=None, matrix_limit=None, offset=None)
        if not np.array_equal(features, own.features):
            fresh = fitted_map(Scaling.STANDARD, X, features)
        if own.matrix is not None:
            points = fresh(X[:: 1 + len(X) // THOROUGH.rows])
            mean = points.mean(axis=0)
            axes = np.linalg.svd(points - mean, full_matrices=False)[2][: own.dimensions]
            matrix = axes * np.linalg.norm(own.matrix[: len(axes)], axis=1, keepdims=True)
            fresh = replace(fresh, matrix=matrix, offset=-matrix @ mean)
        # C and gamma suit points with the spread of the model's own.
        gain = np.sqrt(_spread(own(X)) / _spread(fresh(X)))
        limit, offset = (None if e is None else e * gain for e in (fresh.limit, fresh.offset))
        return replace(fresh, scale=fresh.scale * gain, limit=limit, offset=offset)


def _spread(points: Floats) -> float:
    """The total variance, without the outer hundredths, where one spike would be all of it."""
    ends = np.quantile(points, [0.01, 0.99], axis=0, method="nearest")
    return float(np.clip(points, *ends).var(axis=0).sum() or points.var(axis=0).sum() or 1.0)


def _best(data: Dataset, count: int, by_trees: bool, random: np.random.Generator) -> Ints:
    """The features that tell most of the class: in random trees, or each alone by its F ratio."""
    from sklearn.ensemble import ExtraTreesClassifier  # slow to import

    standard = fit_scaling(Scaling.STANDARD, data.X)
    if by_trees:
        few = sample(data, RANKING_ROWS, random)
        trees = ExtraTreesClassifier(RANKING_TREES, random_state=random.integers(2**31))
        merits = trees.fit(standard(few.X), few.y).feature_importances_
    else:  # at unit variance, F rises with the sum of squares between the classes
        points = standard(data.X)
        classes = [points[data.y == label] for label in np.unique(data.y)]
        merits = np.sum([len(own) * own.mean(axis=0) ** 2 for own in classes], axis=0)
    return np.sort(standard.features[np.argsort(-merits, kind="stable")[:count]])


def _best_linear_c(
    data: Dataset, input_map: InputMap, random: np.random.Generator, workers: Workers
) -> float:
    points = input_map(data.X)
    parts = [
        Fold(train, data.weights[train], test, data.weights[test])
        for train, test in folds(data, 4, 1, random)
    ]
    tables = [FoldedPoints(points, data.y, [part]) for part in parts]
    values = COARSE_C / _spread(points)
    settings = replace(SETTINGS, kernel=KernelKind.LINEAR)
    return best_cell(search_tables(tables, values, np.ones(1), settings, workers)).value
