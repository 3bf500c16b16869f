"""Writing a model file. file.py reads it.

Every key is spelled out here, so classes and fields can be renamed freely. A model's hash is that
of this text, so the keys and their order must stay. A new key is left out while it has its default.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np

from slimsvm.data.schema import Further, Schema
from slimsvm.model.confidence import Confidence, LeadConfidence
from slimsvm.model.coupling import Coupled, CoupledConfidence
from slimsvm.model.curve_confidence import CurveConfidence
from slimsvm.model.decision import DecisionRule, RuleKind, Ties
from slimsvm.model.encoder import Encoder
from slimsvm.model.input_map import InputMap
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.integer_kernels.distance import NEVER_FAR, DistanceKernel
from slimsvm.model.integer_kernels.exponent import GaussianExponent
from slimsvm.model.integer_kernels.linear import Linear
from slimsvm.model.integer_kernels.polynomial import Polynomial
from slimsvm.model.integer_kernels.product import ProductKernel
from slimsvm.model.integer_kernels.series_gaussian import SeriesGaussian
from slimsvm.model.integer_kernels.sigmoid import Sigmoid
from slimsvm.model.integer_kernels.squared_distance import SquaredDistance
from slimsvm.model.integer_kernels.table_gaussian import TableGaussian
from slimsvm.model.kernel import Kernel
from slimsvm.model.likeliest import LikeliestRule
from slimsvm.model.probabilities import Isotonic, Probabilities, Sigmoids, Softmax
from slimsvm.model.projection import MatrixProjection, NoProjection, Projection, SparseProjection
from slimsvm.model.stored import Stored

if TYPE_CHECKING:
    from slimsvm.model.integer_model import IntegerModel
    from slimsvm.model.kernel_model import KernelModel

FORMAT = 1
LATER_FORMAT = 2
"""Only for a model that needs it, so that earlier versions still open all others."""
LATER_KEYS = frozenset({"front_end", "confidence", "guard", "one_class", "probabilities"})
# The values of "type".
REAL_TYPE = "KernelModel"
TABLE_TYPE = "IntegerModel"
WIDE_TYPE = "WideModel"
"""An integer model with any kernel but the table Gaussian."""


def _schema(schema: Schema) -> Stored:
    stored: Stored = {
        "features": schema.features,
        "labels": schema.labels,
        "label_column": schema.label_column,
        "columns": schema.columns,
        "named": schema.named,
    }
    if schema.further is not Further.REFUSED:
        stored["further"] = schema.further.value
    return stored


def _input_map(input_map: InputMap) -> Stored:
    stored: Stored = {
        "features": input_map.features,
        "centre": input_map.centre,
        "scale": input_map.scale,
        "knee": input_map.knee,
        "limit": input_map.limit,
        "matrix": input_map.matrix,
        "matrix_limit": input_map.matrix_limit,
    }
    if input_map.offset is not None:
        stored["offset"] = input_map.offset
    return stored


def _real_kernel(kernel: Kernel) -> Stored:
    return {
        "kind": kernel.kind.value,
        "gamma": kernel.gamma,
        "coef0": kernel.coef0,
        "degree": kernel.degree,
    }


def _rule(rule: DecisionRule) -> Stored:
    stored: Stored = {
        "kind": rule.kind.value,
        "classes": rule.classes,
        "vectors_per_class": rule.vectors_per_class,
    }
    if rule.ties is not Ties.USUAL:
        stored["ties"] = rule.ties.value
    if isinstance(rule, LikeliestRule):
        stored["likeliest"] = True
    return stored


def _probabilities(probabilities: Probabilities) -> Stored:
    match probabilities:
        case Coupled(pairs=pairs):
            return _probabilities(pairs) | {"kind": "coupled"}
        case Sigmoids(slopes=slopes, intercepts=intercepts):
            return {"kind": "sigmoids", "slopes": slopes, "intercepts": intercepts}
        case Softmax(sharpness=sharpness):
            return {"kind": "softmax", "sharpness": sharpness}
        case Isotonic(curves=curves):
            knots = [curve.knots for curve in curves]
            heights = [curve.heights for curve in curves]
            return {"kind": "isotonic", "knots": knots, "heights": heights}
    raise TypeError(f"cannot store {type(probabilities).__name__}")


def _real_model(model: KernelModel) -> Stored:
    stored: Stored = {
        "schema": _schema(model.schema),
        "input_map": _input_map(model.input_map),
        "kernel": _real_kernel(model.kernel),
        "vectors": model.vectors,
        "weights": model.weights,
        "bias": model.bias,
        "rule": _rule(model.rule),
    }
    if model.one_class:
        stored["one_class"] = True
    if model.novelty_span:
        stored["novelty_span"] = model.novelty_span
    if model.probabilities:
        stored["probabilities"] = _probabilities(model.probabilities)
    return stored


def _encoder(encoder: Encoder) -> Stored:
    return {
        "code_bits": encoder.code_bits,
        "gain_bits": encoder.gain_bits,
        "features": encoder.features,
        "gain": encoder.gain,
        "exponent": encoder.exponent,
        "offset": encoder.offset,
        "knee": encoder.knee,
        "limit": encoder.limit,
    }


def _projection(projection: Projection) -> Stored | None:
    match projection:
        case NoProjection():
            return None
        case MatrixProjection():
            return {"matrix": projection.matrix, "shift": projection.shift}
        case SparseProjection():
            return {
                "sources": projection.sources,
                "factors": projection.factors,
                "shift": projection.shift,
                "bits": projection.bits,
                "central_bits": projection.central_bits,
            }
    raise TypeError(f"cannot store {type(projection).__name__}")


def _activation(kernel: IntegerKernel) -> Stored:
    """The function that the kernel applies to a distance or a dot product."""
    match kernel:
        case TableGaussian(table=table):
            return {
                "octave_bits": table.octave_bits,
                "index_bits": table.index_bits,
                "blend_bits": table.blend_bits,
                "entries": table.entries,
                "headroom": table.headroom,
            }
        case SeriesGaussian():
            return {"kind": "rbf", "shift": kernel.shift, "degree": 1}
        case SquaredDistance():
            return {"kind": "distance", "shift": kernel.shift, "degree": 1}
        case GaussianExponent():
            return {
                "kind": "exponent",
                "shift": kernel.offset_shift,
                "entry_shift": kernel.entry_shift,
                "sharpness": kernel.sharpness,
            }
        case Polynomial():
            return {"kind": "poly", "shift": kernel.shift, "degree": kernel.degree}
        case Sigmoid():
            return {"kind": "sigmoid", "shift": kernel.shift, "degree": 1}
        case Linear():
            return {"kind": "linear", "shift": 0, "degree": 1}
    raise TypeError(f"cannot store {type(kernel).__name__}")


def _confidence(confidence: Confidence) -> Stored:
    match confidence:
        case LeadConfidence():
            return {"kind": "lead", "shift": confidence.shift, "table": confidence.table}
        case CoupledConfidence() | CurveConfidence():  # all their constants follow from the source
            return {"kind": "probability"}
    raise TypeError(f"cannot store {type(confidence).__name__}")


def format_of(stored: Stored) -> int:
    """The earliest format that has the rule and all the keys of a stored model."""
    source = stored.get("source", stored)
    has_later_rule = source["rule"]["kind"] == RuleKind.STRONGEST.value
    return LATER_FORMAT if has_later_rule or LATER_KEYS & {*stored, *source} else FORMAT


def _text(stored_type: str, stored: Stored) -> str:
    number = format_of(stored)
    document = {"format": number, "type": stored_type, "model": stored}
    text = json.dumps(
        document,
        default=lambda array: array.tolist(),
        allow_nan=False,
        separators=(",", ":"),
    )
    return text + "\n"


def real_model_text(model: KernelModel) -> str:
    """The text of a real-valued model's file."""
    return _text(REAL_TYPE, _real_model(model))


def integer_model_text(model: IntegerModel) -> str:
    """The text of an integer model's file."""
    stored_type = TABLE_TYPE if isinstance(model.kernel, TableGaussian) else WIDE_TYPE
    return _text(stored_type, _integer_model(model))


def _integer_model(model: IntegerModel) -> Stored:
    kernel = model.kernel
    far_distance = NEVER_FAR
    if isinstance(kernel, DistanceKernel | GaussianExponent):
        far_distance = kernel.far_distance
    stored = {
        "source": _real_model(model.source),
        "encoder": _encoder(model.encoder),
        "projection": _projection(model.projection),
        "vector_bits": kernel.vector_bits,
        "vectors": kernel.vectors,
        "activation": _activation(kernel),
        "weight_bits": model.head.weight_bits,
        "weights": model.head.weights,
        "bias": model.head.bias,
        "score_unit": model.score_unit,
        "training_low": model.training_low,
        "training_high": model.training_high,
        "far_distance": far_distance,
    }
    if model.front_end:
        from slimsvm.model.front.file import store_front_end

        stored["front_end"] = store_front_end(model.front_end)
    if model.calibration:
        stored["confidence"] = _confidence(model.calibration)
    if model.guard:
        stored["guard"] = _integer_model(model.guard)
    if isinstance(kernel, TableGaussian):
        return stored
    stored["offsets"] = np.zeros(len(kernel.vectors), np.int64)
    if isinstance(kernel, ProductKernel | GaussianExponent):
        stored["offsets"] = kernel.offsets
    return stored
