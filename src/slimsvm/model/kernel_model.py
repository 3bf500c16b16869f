"""The real-valued model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slimsvm.data.schema import Further, Schema
from slimsvm.errors import InputError
from slimsvm.model.classifier import Classifier
from slimsvm.model.confidence import CERTAIN
from slimsvm.model.decision import UNCERTAIN, DecisionRule, RuleKind
from slimsvm.model.fields import freeze_reals
from slimsvm.model.file_writer import real_model_text
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.likeliest import LikeliestRule
from slimsvm.model.novelty import blame, real_novelty
from slimsvm.model.probabilities import Probabilities
from slimsvm.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from slimsvm.model.adaptive import SinglePrecision

WORTH_SINGLE_PRECISION = 100
"""Rows. Fewer are scored in double precision straight away."""
_ENTRIES_PER_VALUE = 2**11
"""So that a large model's batches stay short, so many of its entries count as one value a row."""


@dataclass(frozen=True, eq=False, repr=False)
class KernelModel(Classifier):
    """scores = sum over the vectors of weights * kernel(input_map(x), vector), plus bias.

    In a shrunken design, a class's score is instead the largest among its own vectors of
    weights[1] + weights[0] * |input_map(x) - vector|^2, the logarithm of a Gaussian.

    Parameters
    ----------
    schema : The names of the features and the labels.
    input_map : From raw readings to a point.
    kernel : From a point and a vector to a value.
    vectors : [vector, dimension]
    weights : [vector, rule.weights_per_vector]
    bias : [score]
    rule : Which score each weight adds to, and how scores give a class.
    one_class : Whether it has learnt normal data alone. Its second class is then the anomalies.
    novelty_span : For such a model, the change of score from a novelty of 0 to the threshold. By
        default it is about the size of the bias.
    probabilities : From scores to each class's probability, if it was imported with them.
    """

    schema: Schema
    input_map: InputMap
    kernel: Kernel
    vectors: Floats
    weights: Floats
    bias: Floats
    rule: DecisionRule
    one_class: bool = False
    novelty_span: float | None = None
    probabilities: Probabilities | None = None

    def __post_init__(self) -> None:
        freeze_reals(self, "vectors", (None, self.input_map.dimensions))
        freeze_reals(self, "weights", (len(self.vectors), self.rule.weights_per_vector))
        freeze_reals(self, "bias", (self.rule.score_count,))
        self.rule.check_vectors(len(self.vectors))
        if self.rule.classes != len(self.schema.labels):
            raise InputError("the number of labels differs from the number of classes")
        if self.input_map.features.max() >= len(self.schema.features):
            raise InputError("the input map uses a feature that the model does not name")
        if self.rule.adds_up == (self.kernel.kind is KernelKind.DISTANCE):
            raise InputError("the kernel does not go with the rule for classes")
        by_nearest = self.rule.kind is RuleKind.NEAREST
        if self.one_class is not True and (by_nearest or self.one_class is not False):
            raise InputError("one_class does not go with the rule for classes")
        if self.one_class and self.rule.kind not in (RuleKind.SIGN, RuleKind.NEAREST):
            raise InputError("a one-class model has two labels")
        span = self.novelty_span
        if span is not None and not (self.one_class and type(span) is float and 0 < span < np.inf):
            raise InputError("novelty_span must be a positive number, in a one-class model")
        if not self._probabilities_fit():
            raise InputError("the probabilities do not go with the rule for classes")

    def _probabilities_fit(self) -> bool:
        if isinstance(self.rule, LikeliestRule):
            return self.rule.curves is self.probabilities
        if self.probabilities is None:
            return True
        return not self.one_class and self.probabilities.fits(self.rule)

    def __getstate__(self) -> dict[str, object]:
        """What is cached is left out: it holds closures."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return (
            f"KernelModel({self.kernel.kind.value}, {len(self.schema.features)} features, "
            f"{len(self.vectors)} vectors, {self.rule.classes} classes)"
        )

    def to_json(self) -> str:
        """The text of the model's file."""
        return real_model_text(self)

    def refuse_one_class_design(self, work: str) -> None:
        """Raise InputError, naming the `work`, if this is the real-valued form of such a design."""
        if self.rule.kind is RuleKind.NEAREST:
            raise InputError(
                f"{work} is not for a one-class design, which takes only its nearest vector and "
                "was fitted in integers"
            )

    @property
    def is_collapsed(self) -> bool:
        """Whether the model is linear, and each score is the dot product with its own vector."""
        count = len(self.vectors)
        if self.kernel.kind is not KernelKind.LINEAR or count != self.rule.score_count:
            return False
        return np.array_equal(self.weights, self.rule.feeds(count) == np.arange(count)[:, None])

    def collapsed(self) -> KernelModel:
        """A linear model with one vector for each score."""
        rule = self.rule
        count = rule.score_count
        if rule.vectors_per_class is not None:  # a pair's vector belongs to its first class
            rule = replace(rule, vectors_per_class=np.arange(rule.classes)[::-1])
        weights = np.where(rule.feeds(count) == np.arange(count)[:, None], 1.0, 0.0)
        vectors = self.rule.weigh(self.vectors.T, self.weights).T
        return replace(self, vectors=vectors, weights=weights, rule=rule)

    def fixed_width(self, X: ArrayLike | None = None) -> KernelModel:
        """This model for rows as wide as X's, and no wider."""
        if self.schema.further is Further.REFUSED:
            return self
        known = self.schema.features
        shape: tuple[int, ...] = () if X is None else np.shape(X)
        extra = np.arange(len(known), shape[-1] if shape else len(known))
        first_number = 0 if known[0] == "f0" else 1
        features = *known, *(f"f{first_number + index}" for index in extra)
        schema = replace(self.schema, features=features, further=Further.REFUSED)
        if self.schema.further is Further.IGNORED or not len(extra):
            return replace(self, schema=schema)

        input_map = self.input_map
        if not input_map.only_scales:
            raise InputError(f"X must have {len(known)} features")
        padding = 0, len(extra)
        wider_map = InputMap(
            features=np.r_[input_map.features, extra],
            centre=np.pad(input_map.centre, padding),
            scale=np.pad(input_map.scale, padding, constant_values=1),
            offset=None if input_map.offset is None else np.pad(input_map.offset, padding),
        )
        vectors = np.pad(self.vectors, ((0, 0), padding))
        return replace(self, schema=schema, input_map=wider_map, vectors=vectors)

    def _fitting(self, X: ArrayLike) -> KernelModel:
        """This model, widened if it uses further readings and X has some."""
        if self.schema.further is not Further.USED:
            return self
        is_wider = np.shape(X)[1:] > (len(self.schema.features),)
        return self.fixed_width(X) if is_wider else self

    def scores(self, X: ArrayLike) -> NDArray[Any]:
        """The scores of the raw readings X [row, feature], in double precision.

        For two classes they are [row], and positive for the second. Otherwise they are [row, class]
        or, for a model that votes, [row, pair of classes].
        """
        return Classifier.scores(self._fitting(X), X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """[row, class] the source's probabilities, for raw readings X [row, feature].

        Only a model that was imported with probabilities has them.
        """
        probabilities = self.probabilities
        if probabilities is None:
            raise InputError(
                "this model has no probabilities: import a CalibratedClassifierCV with "
                "ensemble=False, or a model from svm-train -b 1"
            )
        model = self._fitting(X)
        return model.in_batches(
            lambda rows: probabilities(model.rule, model.score_batch(rows)), model.rows(X)
        )

    def confidence(self, X: ArrayLike) -> Ints:
        """[row] the probability of each row's own answer, in whole per cent.

        It is 0 for a one-class model's answers, of which no data could tell.
        """
        classes = self.class_indices(X)
        if self.one_class:
            return np.zeros(len(classes), np.int64)
        own = self.predict_proba(X)[np.arange(len(classes)), classes]
        return np.rint(CERTAIN * own).astype(np.int64)

    def novelty(self, X: ArrayLike) -> Ints:
        """[row] how strange each row of X [row, feature] is to a one-class model, from 0 to 65535.

        From 4096 on, the answer is "anomaly".
        """
        self._require_one_class()
        return real_novelty(self, self.scores(X))

    def blame(self, X: ArrayLike) -> Floats:
        """[row, feature] from 0 to 1: the share of each row's strangeness that would vanish if
        that feature alone were put right. X is [row, feature]."""
        self._require_one_class()
        model = self._fitting(X)
        return model.in_batches(lambda rows: blame(model, rows), model.rows(X))

    def _require_one_class(self) -> None:
        if not self.one_class:
            raise InputError("this model has no novelty: only a one-class model has")

    @cached_property
    def kernel_values(self) -> Callable[[Floats], Floats]:
        """From mapped points [row, dimension] to [row, vector]."""
        return self.kernel.against(self.vectors)

    def score_points(self, points: Floats) -> Floats:
        """[row, score] for `points` [row, dimension], which the input map gave."""
        sums: Floats = self.rule.weigh(self.kernel_values(points), self.weights)
        return sums + self.bias

    @cached_property
    def single_precision(self) -> SinglePrecision:
        """The model's tables in float32, for quick prediction."""
        from slimsvm.model.adaptive import SinglePrecision  # Numba is slow to import

        return SinglePrecision(self)

    def _class_batch(self, X: Floats) -> Ints:
        """In float32 where that provably gives double precision's class, and else in double."""
        points = self.input_map(X)
        if len(X) < WORTH_SINGLE_PRECISION or not self.rule.adds_up:
            return self.rule.decide(self.score_points(points))
        classes = self.single_precision.certain_classes(points)
        if (unsure := classes == UNCERTAIN).any():
            classes[unsure] = self.rule.decide(self.in_batches(self.score_points, points[unsure]))
        return classes

    def class_indices(self, X: ArrayLike, jobs: int | None = 1) -> Ints:
        """[row] the position in `schema.labels` of each class, for raw readings X [row, feature].

        Large inputs use `jobs` cores, or all for None.
        """
        if (fitting := self._fitting(X)) is not self:
            return fitting.class_indices(X, jobs)
        # No matrix of kernel values is held, so batches can be longer.
        by_size = self.vectors.size // _ENTRIES_PER_VALUE
        width = 2 * max(len(self.schema.features), self.rule.score_count, by_size)
        return self.in_batches(self._class_batch, self.rows(X), jobs, width=width)

    def score_batch(self, X: Floats) -> Floats:
        """[row, score] for the checked rows X [row, feature]."""
        return self.score_points(self.input_map(X))
