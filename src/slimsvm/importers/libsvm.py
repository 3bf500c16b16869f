"""LIBSVM's model files, and svm-scale's range files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slimsvm.data.schema import ONE_CLASS_LABELS, Further, Label, Schema
from slimsvm.errors import InputError
from slimsvm.importers.libsvm_text import (
    LONGEST_CAUSE,
    Line,
    finite_reals,
    lines_of,
    next_words,
    whole_numbers,
)
from slimsvm.importers.parts import coupled, warn_of_dropped_probabilities, with_novelty_span
from slimsvm.importers.steps import Steps
from slimsvm.limits import MOST_CLASSES, MOST_FEATURES, MOST_MODEL_VALUES
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.probabilities import Probabilities, Sigmoids
from slimsvm.runtime.arrays import Floats, Ints

_KERNELS = {
    "linear": (KernelKind.LINEAR, ()),
    "polynomial": (KernelKind.POLYNOMIAL, ("gamma", "coef0", "degree")),
    "rbf": (KernelKind.GAUSSIAN, ("gamma",)),
    "sigmoid": (KernelKind.SIGMOID, ("gamma", "coef0")),
}
"""By LIBSVM's name, each with the header's keys that it needs."""
_KEYS = {
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "prob_density_marks",
    "nr_sv",
}
_MOST_DEGREE = 1000
_LABELS = np.iinfo(np.int32)
"""LIBSVM holds a label in a C int."""
_LONGEST_KEY = 40
"""Characters of the file that a message quotes."""


class _Header:
    """The lines of a model file up to `SV`, each a key and its words."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self.fields: dict[str, list[str]] = {}
        for number, (key, *words) in lines:
            if key == "SV":
                return
            if key not in _KEYS or key in self.fields:
                kind = "a LIBLINEAR model's" if key == "solver_type" else "an unknown or repeated"
                raise InputError(f"line {number} has {kind} key, {key[:_LONGEST_KEY]!r}")
            self.fields[key] = words
        raise InputError("it has no line SV")

    def words(self, key: str) -> list[str]:
        if key not in self.fields:
            raise InputError(f"it has no line {key}")
        return self.fields[key]

    def reals(self, key: str, count: int) -> Floats:
        return finite_reals(self.words(key), count, key)

    def real(self, key: str) -> float:
        return float(self.reals(key, count=1)[0])

    def integers(self, key: str, count: int, *, least: int, most: int) -> Ints:
        return whole_numbers(self.reals(key, count), key, least=least, most=most)

    def integer(self, key: str, *, least: int, most: int) -> int:
        return int(self.integers(key, count=1, least=least, most=most)[0])

    @property
    def is_one_class(self) -> bool:
        return self.words("svm_type") == ["one_class"]

    def labels(self, classes: int) -> tuple[Label, ...]:
        if not self.is_one_class:
            labels = self.integers("label", classes, least=_LABELS.min, most=_LABELS.max)
            return tuple(labels.tolist())
        if classes != len(ONE_CLASS_LABELS):
            raise InputError("nr_class must be 2 in a one_class model")
        return ONE_CLASS_LABELS

    def rule(self, classes: int, count: int) -> DecisionRule:
        """For a model of `count` vectors."""
        if self.is_one_class:
            return DecisionRule(RuleKind.SIGN, classes)
        vectors_per_class = self.integers("nr_sv", classes, least=0, most=count)
        if vectors_per_class.sum() != count:
            raise InputError("nr_sv does not add up to total_sv")
        if classes == 2:
            return DecisionRule(RuleKind.SIGN, classes)
        return DecisionRule(RuleKind.VOTES, classes, vectors_per_class)

    def probabilities(self, rule: DecisionRule) -> Probabilities | None:
        if "prob_density_marks" in self.fields:
            warn_of_dropped_probabilities("a one-class model gives its novelty instead")
        if self.is_one_class or "probA" not in self.fields:
            return None
        try:
            prob_a, prob_b = (self.reals(key, rule.score_count) for key in ("probA", "probB"))
        except InputError as error:
            warn_of_dropped_probabilities(str(error)[:LONGEST_CAUSE])
            return None
        if rule.is_by_sign:  # unlike scikit-learn's older copy, LIBSVM does not couple one pair
            return Sigmoids(-prob_a, prob_b)
        return coupled(prob_a, prob_b, rule)

    def kernel(self) -> Kernel:
        svm_type = " ".join(self.words("svm_type"))
        name = " ".join(self.words("kernel_type"))
        if svm_type not in ("c_svc", "nu_svc", "one_class"):
            raise InputError(
                f"its svm_type is {svm_type}, and only c_svc, nu_svc and one_class are classifiers"
            )
        if name not in _KERNELS:
            raise InputError(f"its kernel_type is {name}, which has no formula to export")
        kind, needed = _KERNELS[name]
        gamma = self.real("gamma") if "gamma" in needed else 0.0
        coef0 = self.real("coef0") if "coef0" in needed else 0.0
        if "degree" in needed:
            return Kernel(kind, gamma, coef0, self.integer("degree", least=0, most=_MOST_DEGREE))
        return Kernel(kind, gamma, coef0)


def _sparse_row(pairs: list[str], where: str) -> tuple[Ints, Floats]:
    """The indices and the values of words of the form INDEX:VALUE."""
    words: list[str] = []
    for pair in pairs:
        index, _, value = pair.partition(":")
        words += index, value
    indices, values = finite_reals(words, len(words), where).reshape(-1, 2).T
    if np.any(np.diff(indices) <= 0):
        raise InputError(f"the indices of {where} must rise")
    return whole_numbers(indices, f"the indices of {where}", least=0, most=MOST_FEATURES), values


def _weights_and_vectors(
    lines: Iterator[Line], *, count: int, weights_per_vector: int
) -> tuple[Floats, Floats]:
    """[vector, weight], and [vector, index] with a column for index 0."""
    weights = []
    sparse_rows = []
    width = 1
    for number, words in lines:
        where = f"line {number}"
        weights.append(
            finite_reals(words[:weights_per_vector], weights_per_vector, f"the start of {where}")
        )
        indices, values = _sparse_row(words[weights_per_vector:], where)
        sparse_rows.append((indices, values))
        width = max(width, int(indices.max(initial=0)) + 1)
        if count * width > MOST_MODEL_VALUES or len(sparse_rows) > count:
            raise InputError(
                f"{where} is past total_sv, or past {MOST_MODEL_VALUES:,} values in all"
            )
    if len(sparse_rows) < count:
        raise InputError(f"it has {len(sparse_rows):,} vectors, but total_sv is {count:,}")
    vectors = np.zeros((count, width))
    for vector, (indices, values) in zip(vectors, sparse_rows, strict=True):
        vector[indices] = values
    return np.array(weights), vectors


@dataclass(frozen=True, eq=False)
class _RangeFile:
    """svm-scale's map, (x - minima) * scales + lower, of the features that vary."""

    indices: Ints
    minima: Floats
    scales: Floats
    lower: float


def _read_ranges(path: str | os.PathLike[str]) -> _RangeFile:
    with lines_of(path, "an svm-scale range file") as lines:
        first = next_words(lines)
        if first == ["y"]:
            raise InputError("it scales the labels too, as for regression")
        if first != ["x"]:
            raise InputError("its first line must be x")
        lower, upper = finite_reals(next_words(lines), 2, "the line after x")
        ranges: dict[int, tuple[float, float]] = {}
        for number, words in lines:
            where = f"line {number}"
            row = finite_reals(words, 3, where)
            index = whole_numbers(
                row[:1], f"the index of {where}", least=0, most=MOST_FEATURES
            ).item()
            low, high = row[1:]
            if index in ranges or low > high:
                raise InputError(f"{where} repeats an index, or its minimum is above its maximum")
            ranges[index] = low, high
        varying = sorted(index for index, (low, high) in ranges.items() if low < high)
        if not varying or not lower < upper:
            raise InputError("it scales no feature")
        minima, maxima = np.array([ranges[index] for index in varying]).T
        return _RangeFile(
            indices=np.array(varying, np.intp),
            minima=minima,
            scales=(upper - lower) / (maxima - minima),
            lower=float(lower),
        )


def _feature_indices(vectors: Floats, ranges: _RangeFile | None) -> Ints:
    """LIBSVM's indices of the features that the model reads.

    The file does not say how many features there are, and a vector leaves out its zeros.
    """
    used = np.flatnonzero(vectors.any(axis=0))
    if ranges is None:
        first = 0 if 0 in used else 1
        last = max(vectors.shape[1] - 1, 1)
        return np.arange(first, last + 1)
    unscaled = np.setdiff1d(used, ranges.indices)
    if len(unscaled):
        raise InputError(f"its vectors use feature {unscaled[0]}, which the range file lacks")
    return ranges.indices


def _read_model(lines: Iterator[Line], ranges: _RangeFile | None) -> KernelModel:
    header = _Header(lines)
    kernel = header.kernel()
    classes = header.integer("nr_class", least=2, most=MOST_CLASSES)
    count = header.integer("total_sv", least=1, most=MOST_MODEL_VALUES // classes)
    labels = header.labels(classes)
    rule = header.rule(classes, count)
    bias = -header.reals("rho", count=rule.score_count)
    weights, vectors = _weights_and_vectors(lines, count=count, weights_per_vector=classes - 1)

    # Readings run from index 1, or 0 if the file has that, to the last that the model reads.
    indices = _feature_indices(vectors, ranges)
    first = min(indices[0], 1)
    last = indices[-1]
    if count * last > MOST_MODEL_VALUES:
        raise InputError(f"it would hold over {MOST_MODEL_VALUES:,} values")
    steps = Steps.none(last + 1 - first).select(indices - first)
    if ranges:
        steps = steps.affine(centre=ranges.minima, scale=ranges.scales, after=ranges.lower)
    missing_columns = max(0, last + 1 - vectors.shape[1])
    vectors = np.pad(vectors, ((0, 0), (0, missing_columns)))[:, indices]
    input_map, vectors = steps.input_map(kernel, vectors)

    if rule.is_by_sign:
        # LIBSVM's score is positive for the first label, or for normal, and ours for the second.
        weights, bias = -weights, -bias
    names = tuple(f"f{index}" for index in range(first, last + 1))
    model = KernelModel(
        schema=Schema(names, labels, further=Further.IGNORED if ranges else Further.USED),
        input_map=input_map,
        kernel=kernel,
        vectors=vectors,
        weights=weights,
        bias=bias,
        rule=rule,
        one_class=header.is_one_class,
        probabilities=header.probabilities(rule),
    )
    return with_novelty_span(model) if model.one_class else model


def from_libsvm(
    path: str | os.PathLike[str], scale_file: str | os.PathLike[str] | None = None
) -> KernelModel:
    """Import a classifier that LIBSVM's svm-train wrote.

    Parameters
    ----------
    path : A c_svc, nu_svc or one_class model with a linear, polynomial, rbf or sigmoid kernel.
    scale_file : The range file of `svm-scale -s`. With it, the model takes unscaled readings.

    Returns
    -------
    A model of rows as [row, feature], with LIBSVM's labels in LIBSVM's order. Its features are
    named f1, f2... up to the last index in the file. For two classes, scores have the opposite sign
    to LIBSVM's, so that they are positive for the second label. A one_class model answers
    "normal" for LIBSVM's 1 and "anomaly" for its -1. A model from `svm-train -b 1` has
    `predict_proba`, and its labels stay those of the vote.

    Raises
    ------
    InputError : A file is damaged, or holds some other kind of model.
    """
    with np.errstate(all="ignore"):  # whatever overflows is refused as not finite
        ranges = None if scale_file is None else _read_ranges(scale_file)
        with lines_of(path, "a LIBSVM classifier") as lines:
            return _read_model(lines, ranges)
