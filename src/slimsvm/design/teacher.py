"""Where the reference SVM comes from: a search on the training rows, or the user."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import sample
from slimsvm.design.reference import Search
from slimsvm.design.request import DEFAULT_MAX_LOSS, Request
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.parallel import Workers
from slimsvm.studies.tuning import FIT_ROWS, fit_cell
from slimsvm.train.fit import fit_svm
from slimsvm.train.landscape import Cell
from slimsvm.train.problem import Settings
from slimsvm.train.scaling import Scaling, fit_scaling

SEEN_SHARE = 0.2
"""A given model was trained on these rows if this share of its vectors is found among them."""


@dataclass(frozen=True)
class Searched:
    """The grid's best cell first, then the picks of both epsilon-constrained rules."""

    search: Search
    request: Request

    @cached_property
    def _cells(self) -> list[Cell]:
        landscape, best, request = self.search.landscape, self.search.best, self.request
        allowed = DEFAULT_MAX_LOSS if request.max_loss is None else request.max_loss
        cells = [best, landscape.fewest_vectors(best.error + allowed / 100 + 1e-12)]
        fewest = landscape.pareto_front()[0].vectors
        cells.append(landscape.least_error(max(fewest, request.max_vectors or best.vectors / 2)))
        return list(dict.fromkeys(cells))

    @property
    def count(self) -> int:
        return len(self._cells)

    def svm(
        self, number: int, data: Dataset, random: np.random.Generator, workers: Workers
    ) -> KernelModel:
        return fit_cell(data, self.search.scaling, self._cells[number], random, workers)

    in_fold = svm

    def student_map(self, reference: KernelModel, data: Dataset) -> InputMap:
        return reference.input_map


@dataclass(frozen=True, eq=False)
class Given:
    """If the model has seen the rows, its accuracy on them is no yardstick. Each fold then gets
    an SVM with its input map, its kernel, and its largest weight as C."""

    model: KernelModel
    refitted: bool
    count = 1

    @classmethod
    def on(cls, model: KernelModel, training: Dataset) -> Given:
        if model.kernel.kind not in (KernelKind.GAUSSIAN, KernelKind.POLYNOMIAL):
            return cls(model, False)  # these two cannot learn rows by heart
        vectors = model.vectors[:: 1 + len(model.vectors) // 100]
        # A vector that is a row, to the digits that files keep, has a kernel value near 1.
        likeness = Kernel(KernelKind.GAUSSIAN, 1e7 / (vectors.var(axis=0).sum() or 1.0)).against(
            vectors
        )
        nearest = model.in_batches(
            lambda rows: likeness(model.input_map(rows)).max(axis=0, keepdims=True), training.X
        )
        return cls(model, bool(np.mean(nearest.max(axis=0) > 0.5) >= SEEN_SHARE))

    def svm(
        self, number: int, data: Dataset, random: np.random.Generator, workers: Workers
    ) -> KernelModel:
        return self.model

    def in_fold(
        self, number: int, data: Dataset, random: np.random.Generator, workers: Workers
    ) -> KernelModel:
        if not self.refitted:
            return self.model
        model, kernel, data = self.model, self.model.kernel, sample(data, FIT_ROWS, random)
        settings = Settings(
            kernel.kind, max(kernel.degree, 1), kernel.coef0, iteration_limit=3_000_000
        )
        rows = data.X, data.y, data.weights, model.input_map, model.schema
        C = float(np.abs(model.weights).max())
        return fit_svm(*rows, C, kernel.gamma, settings, workers) or model

    def student_map(self, reference: KernelModel, data: Dataset) -> InputMap:
        """A Gaussian's own scaling is the best start. Other models' may be any."""
        own = reference.input_map
        if own.knee is not None or own.limit is not None:
            return InputMap(own.features, own.centre, own.scale, own.knee, own.limit)
        X = data.X[:, own.features]
        standard = fit_scaling(Scaling.STANDARD, X)
        standard = replace(standard, features=own.features[kept := standard.features])
        if reference.kernel.kind is not KernelKind.GAUSSIAN or own.matrix is not None:
            return standard
        scale = own.scale[kept] / np.sqrt(np.mean((own.scale[kept] / standard.scale) ** 2))
        return replace(standard, scale=scale)


Teacher = Searched | Given
