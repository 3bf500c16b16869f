"""Opening a model file. file_writer.py writes it, and the constructors validate every value."""

from __future__ import annotations

import json
import os
from pathlib import Path

from slimsvm.data.schema import Further, Schema
from slimsvm.errors import InputError
from slimsvm.model.code_range import CodeRange
from slimsvm.model.confidence import Confidence, LeadConfidence
from slimsvm.model.coupling import Coupled
from slimsvm.model.curve_confidence import confidence_of
from slimsvm.model.decision import DecisionRule, RuleKind, Ties
from slimsvm.model.encoder import Encoder
from slimsvm.model.file_writer import (
    FORMAT,
    LATER_FORMAT,
    REAL_TYPE,
    TABLE_TYPE,
    WIDE_TYPE,
    format_of,
)
from slimsvm.model.heads import HEADS
from slimsvm.model.input_map import InputMap
from slimsvm.model.integer_kernels.base import IntegerKernel
from slimsvm.model.integer_kernels.exp_table import ExpTable
from slimsvm.model.integer_kernels.exponent import GaussianExponent
from slimsvm.model.integer_kernels.linear import Linear
from slimsvm.model.integer_kernels.polynomial import Polynomial
from slimsvm.model.integer_kernels.series_gaussian import SeriesGaussian
from slimsvm.model.integer_kernels.sigmoid import Sigmoid
from slimsvm.model.integer_kernels.squared_distance import SquaredDistance
from slimsvm.model.integer_kernels.table_gaussian import TableGaussian
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.likeliest import LikeliestRule, deciding_in_integers
from slimsvm.model.probabilities import Isotonic, Probabilities, RisingCurve, Sigmoids, Softmax
from slimsvm.model.projection import MatrixProjection, NoProjection, Projection, SparseProjection
from slimsvm.model.stored import Stored, Take, taking_all
from slimsvm.runtime.files import read_limited

_LONGEST_CAUSE = 200
"""Characters. A cause may quote the file."""


def _schema(stored: Stored) -> Schema:
    with taking_all(stored) as take:
        return Schema(
            features=take("features"),
            labels=take("labels"),
            label_column=take("label_column"),
            columns=take("columns"),
            named=take("named"),
            further=Further(take("further", Further.REFUSED)),
        )


def _input_map(stored: Stored) -> InputMap:
    with taking_all(stored) as take:
        return InputMap(
            features=take("features"),
            centre=take("centre"),
            scale=take("scale"),
            knee=take("knee"),
            limit=take("limit"),
            matrix=take("matrix"),
            matrix_limit=take("matrix_limit"),
            offset=take("offset", None),
        )


def _real_kernel(stored: Stored) -> Kernel:
    with taking_all(stored) as take:
        return Kernel(
            kind=KernelKind(take("kind")),
            gamma=take("gamma"),
            coef0=take("coef0"),
            degree=take("degree"),
        )


def _probabilities(stored: Stored | None) -> Probabilities | None:
    if stored is None:
        return None
    with taking_all(stored) as take:
        match kind := take("kind"):
            case "coupled":
                return Coupled(Sigmoids(take("slopes"), take("intercepts")))
            case "sigmoids":
                return Sigmoids(take("slopes"), take("intercepts"))
            case "softmax":
                return Softmax(take("sharpness"))
            case "isotonic":
                points = zip(take("knots"), take("heights"), strict=True)
                return Isotonic(tuple(RisingCurve(knots, heights) for knots, heights in points))
        raise InputError(f"it holds an unknown kind of probabilities, {kind!r}")


def _rule(stored: Stored, probabilities: Probabilities | None) -> DecisionRule:
    with taking_all(stored) as take:
        rule = DecisionRule(
            kind=RuleKind(take("kind")),
            classes=take("classes"),
            vectors_per_class=take("vectors_per_class"),
            ties=Ties(take("ties", Ties.USUAL)),
        )
        if not take("likeliest", False):
            return rule
        if not isinstance(probabilities, Sigmoids | Isotonic):
            raise InputError("the likeliest class needs a calibration curve for each class")
        return LikeliestRule.over(rule, probabilities)


def _real_model(stored: Stored) -> KernelModel:
    with taking_all(stored) as take:
        probabilities = _probabilities(take("probabilities", None))
        return KernelModel(
            schema=_schema(take("schema")),
            input_map=_input_map(take("input_map")),
            kernel=_real_kernel(take("kernel")),
            vectors=take("vectors"),
            weights=take("weights"),
            bias=take("bias"),
            rule=_rule(take("rule"), probabilities),
            one_class=take("one_class", False),
            novelty_span=take("novelty_span", None),
            probabilities=probabilities,
        )


def _encoder(stored: Stored) -> Encoder:
    with taking_all(stored) as take:
        return Encoder(
            code_bits=take("code_bits"),
            gain_bits=take("gain_bits"),
            features=take("features"),
            gain=take("gain"),
            exponent=take("exponent"),
            offset=take("offset"),
            knee=take("knee"),
            limit=take("limit"),
        )


def _projection(stored: Stored | None, inputs: CodeRange) -> Projection:
    if stored is None:
        return NoProjection(inputs=inputs)
    with taking_all(stored) as take:
        if "sources" in stored:
            return SparseProjection(
                inputs=inputs,
                sources=take("sources"),
                factors=take("factors"),
                shift=take("shift"),
                bits=take("bits"),
                central_bits=take("central_bits"),
            )
        return MatrixProjection(inputs=inputs, matrix=take("matrix"), shift=take("shift"))


def _exp_table(stored: Stored) -> ExpTable:
    with taking_all(stored) as take:
        return ExpTable(
            octave_bits=take("octave_bits"),
            index_bits=take("index_bits"),
            blend_bits=take("blend_bits"),
            entries=take("entries"),
            headroom=take("headroom"),
        )


def _integer_kernel(stored_type: str, take: Take, inputs: CodeRange) -> IntegerKernel:
    """The kernel's keys lie among the model's own, which `take` gives."""
    shared = {"inputs": inputs, "vector_bits": take("vector_bits"), "vectors": take("vectors")}
    far_distance = take("far_distance")
    if stored_type == TABLE_TYPE:
        table = _exp_table(take("activation"))
        return TableGaussian(**shared, far_distance=far_distance, table=table)

    offsets = take("offsets")
    with taking_all(take("activation")) as take_setting:
        kind = take_setting("kind")
        shift = take_setting("shift")
        if kind == "exponent":
            return GaussianExponent(
                **shared,
                entry_shift=take_setting("entry_shift"),
                sharpness=take_setting("sharpness"),
                offsets=offsets,
                offset_shift=shift,
                far_distance=far_distance,
            )
        # The other kernels all store the same keys, and each uses some of them.
        degree = take_setting("degree")
    match kind:
        case "rbf":
            return SeriesGaussian(**shared, far_distance=far_distance, shift=shift)
        case "distance":
            return SquaredDistance(**shared, far_distance=far_distance, shift=shift)
        case "poly":
            return Polynomial(**shared, offsets=offsets, shift=shift, degree=degree)
        case "sigmoid":
            return Sigmoid(**shared, offsets=offsets, shift=shift)
        case "linear":
            return Linear(**shared, offsets=offsets)
    raise InputError(f"it holds an unknown kernel, {kind!r}")


def _confidence(
    stored: Stored, source: KernelModel, rule: DecisionRule, score_unit: float
) -> Confidence:
    with taking_all(stored) as take:
        match kind := take("kind"):
            case "lead":
                return LeadConfidence(rule=rule, shift=take("shift"), table=take("table"))
            case "probability":
                return confidence_of(source.probabilities, rule, score_unit)
        raise InputError(f"it holds an unknown kind of confidence, {kind!r}")


def _integer_model(stored_type: str, stored: Stored) -> IntegerModel:
    with taking_all(stored) as take:
        source = _real_model(take("source"))
        encoder = _encoder(take("encoder"))
        projection = _projection(take("projection"), encoder.output)
        kernel = _integer_kernel(stored_type, take, projection.output)
        head = HEADS[source.rule.kind](
            inputs=kernel.output,
            rule=source.rule,
            weight_bits=take("weight_bits"),
            weights=take("weights"),
            bias=take("bias"),
        )
        confidence = take("confidence", None)
        guard = take("guard", None)
        front_end = None
        if "front_end" in stored:
            from slimsvm.model.front.file import read_front_end

            front_end = read_front_end(take("front_end"))
        score_unit = take("score_unit")
        head = deciding_in_integers(head, score_unit)
        calibration = None
        if confidence is not None:
            calibration = _confidence(confidence, source, head.rule, score_unit)
        return IntegerModel(
            source=source,
            encoder=encoder,
            projection=projection,
            kernel=kernel,
            head=head,
            score_unit=score_unit,
            training_low=take("training_low"),
            training_high=take("training_high"),
            front_end=front_end,
            calibration=calibration,
            guard=None if guard is None else _integer_model(WIDE_TYPE, guard),
        )


def _model(document: Stored) -> KernelModel | IntegerModel:
    number = document["format"]
    if number not in (FORMAT, LATER_FORMAT):
        raise InputError(
            f"it has format {number!r}; this version reads {FORMAT} and {LATER_FORMAT}"
        )
    stored_type, stored = document["type"], document["model"]
    model: KernelModel | IntegerModel
    if stored_type == REAL_TYPE:
        model = _real_model(stored)
    elif stored_type in (TABLE_TYPE, WIDE_TYPE):
        model = _integer_model(stored_type, stored)
    else:
        raise InputError(f"it holds an unknown type of model, {stored_type!r}")
    if format_of(stored) != number:
        raise InputError(f"its fields are not those of format {number}")
    return model


def parse(content: bytes, path: Path) -> KernelModel | IntegerModel:
    """The model in a file's `content`. If there is none, an InputError names the `path`."""
    try:
        return _model(json.loads(content))
    except KeyError as error:
        raise InputError(f"{path} is not a slimsvm model: it lacks the field {error}") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        cause = str(error)[:_LONGEST_CAUSE]
        raise InputError(f"{path} is not a valid slimsvm model: {cause}") from error


def load(path: str | os.PathLike[str]) -> KernelModel | IntegerModel:
    """Open the model file at `path`, which `save` or `slimsvm design` wrote.

    Every value is validated and an integer model's sums are bounded again. A file that fails
    raises InputError.
    """
    return parse(read_limited(Path(path)), Path(path))
