"""Where the reference SVM comes from: a search on the training rows, or the user."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.designer.operating_point import implied_weights
from slimsvm.designer.request import DEFAULT_MAX_LOSS, Request
from slimsvm.designer.stand_in import StandIn, may_have_seen
from slimsvm.errors import InputError
from slimsvm.lower.far import without_far_readings
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.prices import Prices
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.distillation import DistillationSet, Fidelity, prepare
from slimsvm.train.landscape import Cell
from slimsvm.train.scaling import Scaling, fit_scaling
from slimsvm.tuning.search import Search

CLIPPED_RANGES = 2
"""Far readings are clipped at this many times the others' range."""


@dataclass(frozen=True, eq=False)
class Searched:
    """SVMs from the grid, trained on all training rows."""

    search: Search
    """Its best cell has the C that the reference was trained with."""
    cells: tuple[Cell, ...]
    """The grid's best cell first, then the picks of both epsilon-constrained rules."""
    svms: tuple[KernelModel, ...]
    random: np.random.Generator
    """As the draws of the SVMs' rows left it."""
    remarks: tuple[str, ...]
    prices: Prices | None = None
    """Of the training rows' features, if the chip must compute them."""
    fidelity = Fidelity.LABELS

    @classmethod
    def on(cls, found: Search, training: Dataset, request: Request, workers: Workers) -> Searched:
        """Train the cells that a search has found."""
        landscape, best = found.landscape, found.best
        allowed = DEFAULT_MAX_LOSS if request.max_loss is None else request.max_loss
        picks = [best, landscape.fewest_vectors(best.error + allowed / 100 + 1e-12)]
        fewest = landscape.pareto_front()[0].vectors
        picks.append(landscape.least_error(max(fewest, request.max_vectors or best.vectors / 2)))

        def train(cell: Cell) -> tuple[KernelModel, Cell, np.random.Generator]:
            random = np.random.default_rng(request.seed)
            svm, C = found.fit(training, random, workers, cell)
            return svm, replace(cell, value=C), random

        trained = workers.spread(train, list(dict.fromkeys(picks)), "Training the reference SVM")
        svms, cells, randoms = zip(*trained, strict=True)
        remarks = []
        if cells[0].value != best.value:
            remarks.append(
                f"The search chose C = {best.value:g}, which did not converge on all the training "
                f"rows. The reference SVM has C = {cells[0].value:g}."
            )
        return cls(replace(found, best=cells[0]), cells, svms, randoms[0], tuple(remarks))

    def in_fold(
        self, data: Dataset, random: np.random.Generator, workers: Workers
    ) -> list[KernelModel]:
        """The counterparts of `svms` for a fold whose training rows are `data`."""
        return [self.search.fit(data, random, workers, cell)[0] for cell in self.cells]

    def student_map(self, reference: KernelModel, data: Dataset) -> InputMap:
        """The input map from which shrinking starts: the reference's own."""
        return reference.input_map


@dataclass(frozen=True, eq=False)
class Given:
    """The user's model, with its operating point."""

    model: KernelModel
    class_weights: Floats
    stand_in: StandIn | None
    """None if the model cannot have seen the rows, so that it is its own yardstick."""
    fidelity: Fidelity
    random: np.random.Generator
    remarks: tuple[str, ...]
    prices = None

    @classmethod
    def on(cls, model: KernelModel, training: Dataset, request: Request, workers: Workers) -> Given:
        """Find out what the model makes of the training rows, and whether it may know them."""
        scores = model.in_batches(model.score_batch, training.X, workers.jobs)
        remarks = _unpredicted(model, scores)
        weights = implied_weights(model, scores, training.y)
        fidelity = Fidelity.SHARES if weights.max() > 1 else Fidelity.ANSWERS
        if request.priorities:  # the user asks for another operating point
            fidelity = Fidelity.LABELS
        if fidelity is Fidelity.SHARES:
            pairs = zip(model.schema.labels, weights, strict=True)
            listed = ", ".join(f"{label!r} {weight:.3g}" for label, weight in pairs)
            remarks.append(
                f"The given model acts as if its classes had these weights: {listed}. The small "
                "model keeps that balance, and the validated figures count rows by those weights."
            )
        stand_in = None
        random = np.random.default_rng(request.seed)
        if may_have_seen(model, training):
            stand_in = StandIn.of(model, weights, training, random, workers)
            remarks.append(
                "The given model may have been trained on these rows, so the validated figures "
                "are those of similar SVMs, trained afresh in each fold."
            )
        return cls(model, weights, stand_in, fidelity, random, tuple(remarks))

    @property
    def svms(self) -> tuple[KernelModel, ...]:
        """The given model alone."""
        return (self.model,)

    def in_fold(
        self, data: Dataset, random: np.random.Generator, workers: Workers
    ) -> list[KernelModel]:
        """The counterpart of the model for a fold whose training rows are `data`."""
        return [self.stand_in.fit(data, random, workers) if self.stand_in else self.model]

    def student_map(self, reference: KernelModel, data: Dataset) -> InputMap:
        """A Gaussian's own scaling is the best start. Other models' may be any."""
        own = reference.input_map
        if own.knee is not None or own.limit is not None:
            return InputMap(own.features, own.centre, own.scale, own.knee, own.limit)
        ordinary = without_far_readings(reference, data.X)
        if ordinary is None:
            return _standardised(reference, data.X)
        # Far readings would set the scale, and squeeze all others into one code. They are clipped.
        scaled = _standardised(reference, ordinary)
        return replace(scaled, limit=CLIPPED_RANGES * np.abs(scaled(ordinary)).max(axis=0))


def _standardised(reference: KernelModel, X: Floats) -> InputMap:
    """The reference's features at unit variance in X: each, or for a Gaussian on average."""
    own = reference.input_map
    standard = fit_scaling(Scaling.STANDARD, X[:, own.features])
    standard = replace(standard, features=own.features[kept := standard.features])
    if reference.kernel.kind is not KernelKind.GAUSSIAN or own.matrix is not None:
        return standard
    scale = own.scale[kept] / np.sqrt(np.mean((own.scale[kept] / standard.scale) ** 2))
    return replace(standard, scale=scale)


def _unpredicted(model: KernelModel, scores: Floats) -> list[str]:
    """A remark on the classes that the model gives to no row. One answer to all is refused."""
    labels = model.schema.labels
    counts = np.bincount(model.rule.decide(scores), minlength=len(labels))
    never = " or ".join(repr(labels[label]) for label in np.flatnonzero(counts == 0))
    if np.count_nonzero(counts) == 1:
        raise InputError(
            f"the given model never predicts class {never}: it answers "
            f"{labels[counts.argmax()]!r} on all {len(scores):,} training rows, so there is "
            "nothing to shrink. Check that the rows are scaled as it expects, or design without it"
        )
    if not never:
        return []
    return [
        f"The given model never predicts class {never} on the {len(scores):,} training rows, so "
        "the small model cannot learn that from it."
    ]


Teacher = Searched | Given


def examples_from(
    teacher: Teacher,
    reference: KernelModel,
    data: Dataset,
    random: np.random.Generator,
    jobs: int | None = 1,
) -> DistillationSet:
    """What small models learn from: these rows, and the opinion of the teacher's SVM for them."""
    student_map = teacher.student_map(reference, data)
    examples = prepare(reference, data, random, student_map, jobs=jobs, fidelity=teacher.fidelity)
    if teacher.prices is None:
        return examples
    return replace(examples, prices=teacher.prices.take(student_map.features))
