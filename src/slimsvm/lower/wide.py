"""Lowering any `KernelModel` with every vector kept, to as many bits as 64-bit sums allow."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from slimsvm.errors import InputError
from slimsvm.lower.rounding import SCORE_BITS, rounded, training_range
from slimsvm.lower.wide_codes import ROOM, WideCodes, gaussian_shift, wide_codes
from slimsvm.model.fraction import FRACTION_BITS
from slimsvm.model.heads import HEADS
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.integer_kernels.distance import NEVER_FAR
from slimsvm.model.integer_kernels.linear import Linear
from slimsvm.model.integer_kernels.polynomial import MOST_DEGREE, Polynomial
from slimsvm.model.integer_kernels.product import MOST_VECTOR_BITS
from slimsvm.model.integer_kernels.series_gaussian import SeriesGaussian
from slimsvm.model.integer_kernels.sigmoid import Sigmoid
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel import KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.likeliest import deciding_in_integers
from slimsvm.model.widths import code_unit
from slimsvm.runtime.arrays import Floats

TOO_NARROW = (
    "the Gaussian is too narrow for the span of its vectors to be told apart in float32 "
    "readings: scale the features, leave out far rows, or lower gamma"
)
_ARGUMENT_BITS = 58
_OFFSET_BITS = 61
_DECISION_BITS = 60
"""The scores that one decision adds up fill so many bits."""
_SPARE_SCORES = 8
"""So many linear scores of _ARGUMENT_BITS can be added up without overflow."""
_UNUSED_WEIGHT_BITS = 2
"""A linear model's weights are all 0 or 1."""


@dataclass(frozen=True, eq=False)
class _Arguments:
    """A kernel's arguments as real-valued functions of the codes: vectors @ codes + offsets."""

    codes: WideCodes
    vectors: Floats
    offsets: Floats

    @classmethod
    def of(cls, model: KernelModel, codes: WideCodes) -> _Arguments:
        """gamma point . vector + coef0, for the polynomial and the sigmoid."""
        vectors = model.kernel.gamma * model.vectors
        return cls(codes, vectors * codes.units, vectors @ codes.origin + model.kernel.coef0)

    @property
    def sizes(self) -> Floats:
        """[vector] what must fit in _ARGUMENT_BITS, for both its sum and its entries to fit."""
        limits = self.codes.projection.output.limits
        by_sum = (np.abs(self.vectors) * limits).sum(axis=1) + np.abs(self.offsets)
        by_entry = np.abs(self.vectors).max(axis=1) * 2.0 ** (_ARGUMENT_BITS - MOST_VECTOR_BITS + 1)
        sizes = np.maximum(by_sum, by_entry)
        return np.where(sizes > 0, sizes, sizes.max() or 1.0)

    @property
    def largest_scales(self) -> Floats:
        """[vector] the factor at which each argument fills its bits."""
        return ROOM * 2.0**_ARGUMENT_BITS / self.sizes

    def kernel_fields(self, scales: Floats | float) -> dict[str, Any]:
        """The fields of a `ProductKernel` whose arguments are these times `scales` [vector]."""
        return {
            "inputs": self.codes.projection.output,
            "vector_bits": MOST_VECTOR_BITS,
            "vectors": rounded(self.vectors * np.reshape(scales, (-1, 1)), MOST_VECTOR_BITS),
            "offsets": rounded(self.offsets * scales, _OFFSET_BITS),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class _Scoring:
    """A head's weights and bias before rounding, in units of `score_unit`."""

    weight_bits: int
    weights: Floats
    bias: Floats
    score_unit: float

    @classmethod
    def of_fractions(cls, model: KernelModel, weights: Floats) -> _Scoring:
        """As fine as sums allow, for kernel values up to 1 and `weights` [vector, weight]."""
        ones = np.ones((1, len(weights)))
        sizes = model.rule.weigh(ones, np.abs(weights)) + np.abs(model.bias)
        unit = (float(sizes.max()) or 1.0) * model.rule.summed_scores / 2.0**_DECISION_BITS
        return cls(
            weight_bits=SCORE_BITS, weights=weights / unit, bias=model.bias / unit, score_unit=unit
        )


def _assembled(
    model: KernelModel, X: Floats, *, codes: WideCodes, kernel: IntegerKernel, scoring: _Scoring
) -> IntegerModel:
    head = HEADS[model.rule.kind](
        inputs=kernel.output,
        rule=model.rule,
        weight_bits=scoring.weight_bits,
        weights=rounded(scoring.weights, scoring.weight_bits),
        bias=rounded(scoring.bias, SCORE_BITS),
    )
    low, high = training_range(X)
    return IntegerModel(
        source=model,
        encoder=codes.encoder,
        projection=codes.projection,
        kernel=kernel,
        head=deciding_in_integers(head, scoring.score_unit),
        score_unit=scoring.score_unit,
        training_low=low,
        training_high=high,
    )


def _gaussian(model: KernelModel, X: Floats, headroom: float) -> IntegerModel:
    if not model.kernel.gamma:
        raise InputError("a Gaussian model with a gamma of 0 gives one answer, and has no C")
    shift = gaussian_shift(model)
    if shift < 0:
        raise InputError(TOO_NARROW)
    codes = wide_codes(model, X, headroom, shared_unit=code_unit(model.kernel.gamma, shift))
    points = codes.projection.output
    kernel = SeriesGaussian(
        inputs=points,
        vector_bits=points.bits,
        vectors=rounded((model.vectors - codes.origin) / codes.units, points.bits),
        far_distance=NEVER_FAR,
        shift=shift,
    )
    scoring = _Scoring.of_fractions(model, model.weights)
    return _assembled(model, X, codes=codes, kernel=kernel, scoring=scoring)


def _polynomial(model: KernelModel, X: Floats, headroom: float) -> IntegerModel:
    degree = model.kernel.degree
    if degree > MOST_DEGREE:
        raise InputError(f"a polynomial of degree past {MOST_DEGREE} has no integer form")
    codes = wide_codes(model, X, headroom)
    arguments = _Arguments.of(model, codes)
    # Each vector's base fills the range, and its weight takes the scale back.
    fields = arguments.kernel_fields(arguments.largest_scales)
    kernel = Polynomial(**fields, shift=_ARGUMENT_BITS, degree=degree)
    weights = model.weights * (arguments.sizes[:, None] / ROOM) ** degree
    scoring = _Scoring.of_fractions(model, weights)
    return _assembled(model, X, codes=codes, kernel=kernel, scoring=scoring)


def _sigmoid(model: KernelModel, X: Floats, headroom: float) -> IntegerModel:
    codes = wide_codes(model, X, headroom)
    arguments = _Arguments.of(model, codes)
    octaves = 2 / math.log(2)  # tanh(a) is a function of 2^(-2 a / ln 2)
    room = arguments.largest_scales.min() / octaves
    shift = int(np.clip(math.floor(math.log2(room)), 0, FRACTION_BITS))
    kernel = Sigmoid(**arguments.kernel_fields(octaves * 2.0**shift), shift=shift)
    scoring = _Scoring.of_fractions(model, model.weights)
    return _assembled(model, X, codes=codes, kernel=kernel, scoring=scoring)


def _linear(model: KernelModel, X: Floats, headroom: float) -> IntegerModel:
    model = model.collapsed()
    codes = wide_codes(model, X, headroom)
    offsets = model.vectors @ codes.origin + model.bias
    arguments = _Arguments(codes, model.vectors * codes.units, offsets)
    scale = arguments.largest_scales.min() / max(1, model.rule.summed_scores / _SPARE_SCORES)
    kernel = Linear(**arguments.kernel_fields(scale))
    scoring = _Scoring(
        weight_bits=_UNUSED_WEIGHT_BITS,
        weights=model.weights,
        bias=np.zeros_like(model.bias),
        score_unit=float(1 / scale),
    )
    return _assembled(model, X, codes=codes, kernel=kernel, scoring=scoring)


_LOWERINGS: dict[KernelKind, Callable[[KernelModel, Floats, float], IntegerModel]] = {
    KernelKind.GAUSSIAN: _gaussian,
    KernelKind.POLYNOMIAL: _polynomial,
    KernelKind.SIGMOID: _sigmoid,
    KernelKind.LINEAR: _linear,
}


def lower_wide(model: KernelModel, X: Floats, headroom: float) -> IntegerModel:
    """The model in 64-bit integers. A linear model collapses to one vector for each score.

    Parameters
    ----------
    model : Any real-valued model.
    X : [row, feature] typical rows.
    headroom : How many times their range a reading may be before it saturates.
    """
    return _LOWERINGS[model.kernel.kind](model, X, headroom)
