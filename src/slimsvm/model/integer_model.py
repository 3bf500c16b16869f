"""The model that runs on the chip. This evaluation is the specification of the generated code."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.data.schema import Label, Schema
from slimsvm.errors import InputError, option
from slimsvm.model.answers import Answers, Decisions
from slimsvm.model.classifier import Classifier
from slimsvm.model.confidence import Confidence
from slimsvm.model.decision import UNKNOWN, DecisionRule, RuleKind
from slimsvm.model.encoder import Encoder, ordered_bits
from slimsvm.model.fields import freeze_reals
from slimsvm.model.file_writer import integer_model_text
from slimsvm.model.flags import Flag
from slimsvm.model.heads.base import Head
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.integer_kernels.linear import Linear
from slimsvm.model.integer_kernels.squared_distance import SquaredDistance
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.novelty import NOVELTY_THRESHOLD, NoveltyScale, blame
from slimsvm.model.part import Part, PartCost
from slimsvm.model.projection import Projection
from slimsvm.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from slimsvm.model.front.front_end import FrontEnd

_HASH_BYTES = 4
UNKNOWN_LABEL = "unknown"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IntegerModel(Classifier):
    """A classifier in integers, which answers exactly as its generated C and Verilog do.

    Each part has bounded its sums over all that the part before it can give, so no input can make
    the model overflow. Get one from a design, `to_integer` or `load`.

    Parameters
    ----------
    source : The real-valued model that this one was lowered from.
    encoder : Readings to codes.
    projection : Codes to a point.
    kernel : A point to a value for each vector.
    head : Those values to scores, and scores to a class.
    score_unit : What a score of 1 is in the source's units.
    training_low, training_high : [feature] the range of the training readings.
    front_end : Samples to rows of features, for a model of recordings.
    calibration : Scores to a confidence.
    guard : A one-class model of the same features. Its anomalies get the answer UNKNOWN.
    """

    source: KernelModel
    encoder: Encoder
    projection: Projection
    kernel: IntegerKernel
    head: Head
    score_unit: float
    training_low: Floats
    training_high: Floats
    front_end: FrontEnd | None = None
    calibration: Confidence | None = None
    guard: IntegerModel | None = None

    def __post_init__(self) -> None:
        for name in ("training_low", "training_high"):
            freeze_reals(self, name, (len(self.schema.features),))
        if not (self._parts_fit_each_other() and self._parts_fit_the_source()):
            raise InputError("the integer model's parts do not fit together")
        if isinstance(self.kernel, Linear) and not self.source.is_collapsed:
            raise InputError("a linear integer model needs one vector for each score")
        if self.front_end and not self._reads_all_of(self.front_end):
            raise InputError("the model must read each of its front end's features, in order")
        if self.calibration and (self.source.one_class or not self.calibration.fits(self.head)):
            raise InputError("the confidence does not go with the head")
        if self.guard and not self._can_be_guarded_by(self.guard):
            raise InputError("the guard must be a one-class model of a classifier's own features")

    def _can_be_guarded_by(self, guard: IntegerModel) -> bool:
        is_plain = guard.rule.kind is RuleKind.NEAREST and guard.front_end is None
        has_same_features = guard.schema.features == self.schema.features
        return is_plain and has_same_features and not self.source.one_class

    def _reads_all_of(self, front_end: FrontEnd) -> bool:
        count = len(front_end.features)
        in_order = np.array_equal(self.read_features, np.arange(count))
        return in_order and len(self.schema.features) == count

    def _parts_fit_each_other(self) -> bool:
        """The parts' bounds hold only if each gets the inputs that it was built for."""
        return (
            self.projection.inputs == self.encoder.output
            and self.kernel.inputs == self.projection.output
            and self.head.inputs == self.kernel.output
            and len(self.head.weights) == len(self.kernel.vectors)
            and isinstance(self.kernel, SquaredDistance) == (self.rule.kind is RuleKind.NEAREST)
        )

    def _parts_fit_the_source(self) -> bool:
        return (
            np.array_equal(self.encoder.features, self.source.input_map.features)
            and self.kernel.vectors.shape == self.source.vectors.shape
            and self.head.rule.is_same_as(self.source.rule)
            and 0 < self.score_unit < np.inf
        )

    def __repr__(self) -> str:
        features = f"{len(self.read_features)} of {len(self.schema.features)} features"
        if front_end := self.front_end:
            features = f"{len(front_end.features)} features of {front_end.window} samples"
        return (
            f"IntegerModel({features}, "
            f"{len(self.vectors)} {self.vector_bits}-bit vectors, {self.rule.classes} classes)"
        )

    @property
    def of_rows(self) -> IntegerModel:
        """The model that takes rows of features: this one, less any front end."""
        return self._without_front_end if self.front_end else self

    @cached_property
    def _without_front_end(self) -> IntegerModel:
        return replace(self, front_end=None)

    @property
    def parts(self) -> tuple[Part, ...]:
        """The parts, in the order in which a row goes through them to its class."""
        return self.encoder, self.projection, self.kernel, self.head

    @property
    def read_features(self) -> Ints:
        """The positions of the features that it reads, itself or by its guard."""
        if self.guard is None:
            return self.encoder.features
        return np.union1d(self.encoder.features, self.guard.encoder.features)

    @property
    def detector(self) -> IntegerModel | None:
        """The one-class model that gives the novelty: this one, its guard, or none."""
        return self.of_rows if self.source.one_class else self.guard

    @property
    def has_results(self) -> bool:
        """Whether it gives more than a class and flags, so that its C has `model_result_t`."""
        return bool(self.front_end or self.calibration or self.detector)

    @property
    def answer_labels(self) -> tuple[Label, ...]:
        """The schema's labels, and with a guard "unknown", which the index UNKNOWN finds."""
        return (*self.schema.labels, UNKNOWN_LABEL) if self.guard else self.schema.labels

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        """The names of the features and the labels."""
        return self.source.schema

    @property
    def rule(self) -> DecisionRule:  # type: ignore[override]
        """How scores give a class."""
        return self.head.rule

    @property
    def vectors(self) -> Ints:  # type: ignore[override]
        """[vector, dimension] the kernel's vectors."""
        return self.kernel.vectors

    @property
    def vector_bits(self) -> int:
        """The width of a vector's entry."""
        return self.kernel.vector_bits

    @property
    def weights(self) -> Ints:
        """[vector, weight] the head's weights. A shrunken design has none: see its `kernel`."""
        return self.head.weights

    @property
    def weight_bits(self) -> int:
        """The width of a weight."""
        return self.head.weight_bits

    @property
    def bias(self) -> Ints:
        """[score] the head's bias."""
        return self.head.bias

    @cached_property
    def cost(self) -> PartCost:
        """That of the parts, the guard, and what else `model_push` needs."""
        cost = sum((part.cost for part in self.parts), PartCost())
        if self.guard:
            cost += self.guard.cost
        if self.front_end:
            from slimsvm.model.front.program import Program

            cost += Program(self.front_end).cost
            cost += self.calibration.cost if self.calibration else PartCost()
        return cost

    @property
    def table_bytes(self) -> int:
        """The flash for the constants that a prediction reads, without the code."""
        return self.cost.table_bytes

    @cached_property
    def hash(self) -> int:
        """32 bits that tell this model from others: the start of its file's SHA-256."""
        digest = hashlib.sha256(self.to_json().encode()).digest()
        return int.from_bytes(digest[:_HASH_BYTES], "big")

    def to_json(self) -> str:
        """The text of the model's file."""
        return integer_model_text(self)

    def rows(self, X: ArrayLike) -> Floats:
        """X as a [row, feature] array. For a model of recordings, X is one recording's samples,
        and the result holds the features of each decision."""
        if self.front_end is None:
            return super().rows(X)
        samples = self.front_end.samples(X)
        bounds = _checked_bounds(None, len(samples))
        starts = self.front_end.starts(bounds)
        return self.front_end.rows(samples, bounds, starts).astype(np.float64)

    def decisions(
        self, X: ArrayLike, bounds: ArrayLike | None = None, *, jobs: int | None = 1
    ) -> Decisions:
        """All that a model of recordings answers on the chip, for many recordings at once.

        Parameters
        ----------
        X : [sample, channel] of recordings that lie one after another.
        bounds : [recording + 1] where each starts, and the last one ends. By default X is one.
        jobs : The cores that a large input may use; None for all.
        """
        front_end = self.front_end
        if front_end is None:
            raise InputError("this model takes rows of features, not recordings: use predict")
        samples = front_end.samples(X)
        resets = _checked_bounds(bounds, len(samples))
        starts = front_end.starts(resets)
        rows = front_end.rows(samples, resets, starts).astype(np.float64)
        flags = front_end.faults(samples, resets, starts).flags
        far = self.in_batches(lambda batch: self.kernel.is_far(self.points(batch)), rows, jobs)
        flags[far] |= Flag.FAR.value
        answers = self.of_rows.answers(rows, jobs=jobs)
        return Decisions(starts=starts, rows=rows, flags=flags, **vars(answers))

    def class_indices(self, X: ArrayLike, jobs: int | None = 1) -> Ints:
        """[row] the position in `schema.labels` of each class, for raw readings X [row, feature].

        With a guard, it is -1 for an unknown input. Large inputs use `jobs` cores, or all for None.
        """
        return self.answers(X, jobs=jobs).classes if self.guard else super().class_indices(X, jobs)

    def answers(self, X: ArrayLike, *, jobs: int | None = 1) -> Answers:
        """The class, the confidence and the novelty of each row of X, as `predict` takes it."""
        classes, confidence, novelty = self.in_batches(self._answer_batch, self.rows(X), jobs).T
        return Answers(classes=classes, confidence=confidence, novelty=novelty)

    def _answer_batch(self, X: Floats) -> Ints:
        scores = self.score_batch(X)
        classes = self.rule.decide(scores)
        nothing = np.zeros(len(X), np.int64)
        confidence = self.calibration(scores, classes) if self.calibration else nothing
        novelty = NoveltyScale.of(self)(scores) if self.source.one_class else nothing
        if self.guard:
            novelty = NoveltyScale.of(self.guard)(self.guard.score_batch(X))
            is_unknown = novelty >= NOVELTY_THRESHOLD
            classes = np.where(is_unknown, UNKNOWN, classes)
            confidence = np.where(is_unknown, 0, confidence)
        return np.column_stack([classes, confidence, novelty])

    def confidence(self, X: ArrayLike) -> Ints:
        """[row] how often such an answer is right, from 0 to 100, for X as `predict` takes it.

        It is 0 for "unknown", and for a one-class model's answers, of which no data could tell.
        """
        if not (self.calibration or self.detector):
            raise InputError(
                "this model has no confidence: design it from labelled data, or import it with "
                "its probabilities"
            )
        return self.answers(X).confidence

    def novelty(self, X: ArrayLike) -> Ints:
        """[row] how strange each row of X is, from 0 to 65535, for X as `predict` takes it.

        From 4096 on, the answer is "anomaly" or "unknown".
        """
        self._require_detector()
        return self.answers(X).novelty

    def blame(self, X: ArrayLike) -> Floats:
        """[row, feature] from 0 to 1: the share of each row's strangeness that would vanish if
        that feature alone were put right. X is as `predict` takes it."""
        source = self._require_detector().source
        return self.in_batches(lambda rows: blame(source, rows), self.rows(X))

    def _require_detector(self) -> IntegerModel:
        if self.detector is None:
            raise InputError(
                f"this model has no novelty: design it with {option('unknown')} or "
                f"{option('anomaly')}"
            )
        return self.detector

    def points(self, X: Floats) -> Ints:
        """[row, dimension] what the kernel sees of the checked rows X [row, feature]."""
        codes, _ = self.encoder(X)
        return self.projection(codes)

    def score_batch(self, X: Floats) -> Ints:
        """[row, score] for the checked rows X [row, feature], in units of `score_unit`."""
        points = self.points(X)
        values = self.kernel.as_doubles(points) if self.head.takes_doubles else self.kernel(points)
        return self.head(values)

    def flags(self, X: ArrayLike) -> Ints:
        """[row] signs of a failed sensor in the raw readings X [row, feature].

        Each is the sum of 1 if a used reading is missing, 2 if one is outside the training range
        and was clipped, and 4 if the row is farther from every vector than any training row.

        A model of recordings takes X [sample, channel]. In each decision's window, 1 is for a
        missing sample, 2 for one at the end of its channel's range, and 8 for a stuck channel.
        """
        if self.front_end:
            return self.decisions(X).flags
        return self.in_batches(self._flag_batch, self.rows(X))

    def _flag_batch(self, X: Floats) -> Ints:
        used = self.encoder.features
        readings = X[:, used]
        ranks = ordered_bits(readings)
        below = ranks < ordered_bits(self.training_low[used])
        above = ranks > ordered_bits(self.training_high[used])
        codes, clipped = self.encoder(X)

        flags = np.zeros(len(X), np.int64)
        flags[np.isnan(X[:, self.read_features]).any(axis=1)] |= Flag.MISSING.value
        flags[(clipped & (below | above)).any(axis=1)] |= Flag.SATURATED.value
        flags[self.kernel.is_far(self.projection(codes))] |= Flag.FAR.value
        return flags


def _checked_bounds(bounds: ArrayLike | None, samples: int) -> Ints:
    """The bounds of the recordings that are not empty, among so many samples."""
    given = np.array([0, samples] if bounds is None else bounds)
    is_list = given.dtype.kind in "iu" and given.ndim == 1 and len(given) > 0
    if not (is_list and given[0] == 0 and given[-1] == samples and np.all(given[:-1] <= given[1:])):
        raise InputError(f"bounds must be whole numbers that rise from 0 to {samples}")
    return np.unique(given).astype(np.int64)
