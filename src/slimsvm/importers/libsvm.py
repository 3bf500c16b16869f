"""LIBSVM's model files, and svm-scale's range files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from slimsvm.data.schema import Further, Schema
from slimsvm.errors import InputError
from slimsvm.importers.steps import Steps
from slimsvm.limits import MOST_CLASSES, MOST_FEATURES, MOST_MODEL_VALUES
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.files import read_limited

_KERNELS = {
    "linear": (KernelKind.LINEAR, ()),
    "polynomial": (KernelKind.POLYNOMIAL, ("gamma", "coef0", "degree")),
    "rbf": (KernelKind.GAUSSIAN, ("gamma",)),
    "sigmoid": (KernelKind.SIGMOID, ("gamma", "coef0")),
}
_KEYS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"}
_KEYS |= {"label", "probA", "probB", "prob_density_marks", "nr_sv"}

_Line = tuple[int, list[str]]


@contextmanager
def _lines(path: str | os.PathLike[str], what: str) -> Iterator[Iterator[_Line]]:
    """The numbered words of each line that has any. A fault in them is told with the path."""
    content = read_limited(Path(path))
    try:
        text = content.decode("utf-8-sig")
        yield ((n, words) for n, line in enumerate(text.splitlines(), 1) if (words := line.split()))
    except ValueError as error:
        raise InputError(f"cannot use {path} as {what}: {str(error)[:200]}") from error


def _reals(words: list[str], count: int, what: str) -> Floats:
    try:
        values = np.array(words, np.float64)
    except ValueError as error:
        raise InputError(f"{what}: {error}") from error
    if len(values) != count or not np.isfinite(values).all():
        raise InputError(f"{what} must hold {count} finite number{'s' * (count != 1)}")
    return values


def _whole(values: Floats, least: int, most: int, what: str) -> Ints:
    if np.any((values < least) | (values > most) | (values % 1 != 0)):
        raise InputError(f"{what} must be whole, from {least:,} to {most:,}")
    return values.astype(np.int64)


class _Header:
    def __init__(self, lines: Iterator[_Line]) -> None:
        self.fields: dict[str, list[str]] = {}
        for number, (key, *words) in lines:
            if key == "SV":
                return
            if key not in _KEYS or key in self.fields:
                kind = "a LIBLINEAR model's" if key == "solver_type" else "an unknown or repeated"
                raise InputError(f"line {number} has {kind} key, {key[:40]!r}")
            self.fields[key] = words
        raise InputError("it has no line SV")

    def words(self, key: str) -> list[str]:
        if key not in self.fields:
            raise InputError(f"it has no line {key}")
        return self.fields[key]

    def reals(self, key: str, count: int = 1) -> Floats:
        return _reals(self.words(key), count, key)

    def integers(self, key: str, least: int, most: int, count: int = 1) -> Ints:
        return _whole(self.reals(key, count), least, most, key)

    def kernel(self) -> Kernel:
        kind, name = (" ".join(self.words(key)) for key in ("svm_type", "kernel_type"))
        if kind not in ("c_svc", "nu_svc"):
            raise InputError(f"its svm_type is {kind}, and only c_svc and nu_svc are classifiers")
        if name not in _KERNELS:
            raise InputError(f"its kernel_type is {name}, which has no formula to export")
        kernel, needed = _KERNELS[name]
        gamma, coef0 = (
            float(self.reals(key)[0]) if key in needed else 0.0 for key in ("gamma", "coef0")
        )
        degree = int(self.integers("degree", 0, 1000)[0]) if "degree" in needed else 3
        return Kernel(kernel, gamma, coef0, degree)


def _vectors(lines: Iterator[_Line], count: int, weights: int) -> tuple[Floats, Floats]:
    """[vector, weight], and [vector, index] with a column for index 0."""
    coefficients, entries, width = [], [], 1
    for number, words in lines:
        where, pairs = f"line {number}", words[weights:]
        coefficients.append(_reals(words[:weights], weights, f"the start of {where}"))
        halves = [half for pair in pairs for half in pair.partition(":")[::2]]
        indices, values = _reals(halves, 2 * len(pairs), where).reshape(-1, 2).T
        if np.any(np.diff(indices) <= 0):
            raise InputError(f"the indices of {where} must rise")
        entries.append((_whole(indices, 0, MOST_FEATURES, f"the indices of {where}"), values))
        width = max(width, int(indices.max(initial=0)) + 1)
        if count * width > MOST_MODEL_VALUES or len(entries) > count:
            raise InputError(
                f"{where} is past total_sv, or past {MOST_MODEL_VALUES:,} values in all"
            )
    if len(entries) < count:
        raise InputError(f"it has {len(entries):,} vectors, but total_sv is {count:,}")
    vectors = np.zeros((count, width))
    for vector, (places, values) in zip(vectors, entries, strict=True):
        vector[places] = values
    return np.array(coefficients), vectors


def _ranges(path: str | os.PathLike[str]) -> tuple[Ints, Floats, Floats, float]:
    """The scaled features' indices, minima and scales, and what a minimum becomes."""
    with _lines(path, "an svm-scale range file") as lines:
        _, first = next(lines, (0, []))
        if first == ["y"]:
            raise InputError("it scales the labels too, as for regression")
        if first != ["x"]:
            raise InputError("its first line must be x")
        lower, upper = _reals(next(lines, (0, []))[1], 2, "the line after x")
        rows: dict[int, Floats] = {}
        for number, words in lines:
            row = _reals(words, 3, f"line {number}")
            index = int(_whole(row[:1], 0, MOST_FEATURES, f"the index of line {number}")[0])
            if index in rows or row[1] > row[2]:
                raise InputError(
                    f"line {number} repeats an index, or its minimum is above its maximum"
                )
            rows[index] = row
        varying = [row for _, row in sorted(rows.items()) if row[1] < row[2]]
        if not varying or not lower < upper:
            raise InputError("it scales no feature")
        indices, low, high = np.array(varying).T
        return indices.astype(np.intp), low, (upper - lower) / (high - low), float(lower)


def from_libsvm(
    path: str | os.PathLike[str], scale_file: str | os.PathLike[str] | None = None
) -> KernelModel:
    """A model that svm-train wrote. With svm-scale's range file, it takes unscaled readings."""
    with np.errstate(all="ignore"):  # whatever overflows is refused as not finite
        ranges = None if scale_file is None else _ranges(scale_file)
        with _lines(path, "a LIBSVM classifier") as lines:
            return _model(_Header(lines), lines, ranges)


def _model(
    header: _Header, lines: Iterator[_Line], ranges: tuple[Ints, Floats, Floats, float] | None
) -> KernelModel:
    kernel, classes = header.kernel(), int(header.integers("nr_class", 2, MOST_CLASSES)[0])
    count = int(header.integers("total_sv", 1, MOST_MODEL_VALUES // classes)[0])
    labels = header.integers("label", -(2**31), 2**31 - 1, classes).tolist()
    sizes, bias = (
        header.integers("nr_sv", 0, count, classes),
        -header.reals("rho", classes * (classes - 1) // 2),
    )
    if sizes.sum() != count:
        raise InputError("nr_sv does not add up to total_sv")
    weights, vectors = _vectors(lines, count, classes - 1)
    # The file does not say how many features there are, and a vector leaves out its zeros.
    used, further = np.flatnonzero(vectors.any(axis=0)), Further.USED
    indices: Ints = np.arange(0 if 0 in used else 1, max(vectors.shape[1], 2))
    if ranges:
        indices, further = ranges[0], Further.IGNORED
        if len(unscaled := np.setdiff1d(used, indices)):
            raise InputError(f"its vectors use feature {unscaled[0]}, which the range file lacks")
    first, last = min(indices[0], 1), indices[-1]
    if count * last > MOST_MODEL_VALUES:
        raise InputError(f"it would hold over {MOST_MODEL_VALUES:,} values")
    steps = Steps.none(last + 1 - first).select(indices - first)
    steps = steps.affine(*ranges[1:]) if ranges else steps
    vectors = np.pad(vectors, ((0, 0), (0, max(0, last + 1 - vectors.shape[1]))))[:, indices]
    input_map, vectors = steps.input_map(kernel, vectors)
    names = tuple(f"f{index}" for index in range(first, last + 1))
    rule = (
        DecisionRule(RuleKind.SIGN, 2)
        if classes == 2
        else DecisionRule(RuleKind.VOTES, classes, sizes)
    )
    sign = -1 if classes == 2 else 1
    schema = Schema(names, labels, further=further)
    model = KernelModel(schema, input_map, kernel, vectors, sign * weights, sign * bias, rule)
    if "probA" in header.fields:
        warnings.warn(
            "The probability outputs are dropped; labels are those of the vote.", stacklevel=3
        )
    return model
