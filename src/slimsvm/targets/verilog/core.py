"""The whole core: codes, the projection, the kernel, scores, the class."""

from __future__ import annotations

from slimsvm.model.fields import signed_range
from slimsvm.model.projection import MatrixProjection
from slimsvm.targets.verilog.decision import decision_stage
from slimsvm.targets.verilog.plan import CorePlan, Exponents
from slimsvm.targets.verilog.pointwise import exponent_stage, gaussian_stage, rounding_stage
from slimsvm.targets.verilog.span import Span
from slimsvm.targets.verilog.stage import Stage, Stream
from slimsvm.targets.verilog.strongest import contrast_stage, strongest_stage
from slimsvm.targets.verilog.summing import summing_stage


def _projection(plan: CorePlan, codes: Stream) -> list[Stage]:
    projection = plan.model.projection
    if not (plan.projection and isinstance(projection, MatrixProjection)):
        return []
    about = f"The codes times each of the matrix's {plan.projection.count} rows."
    sums = summing_stage("projection", plan.projection, codes, gives="projected", about=about)
    return [sums, rounding_stage(projection, sums.output)]


def _strongest(plan: CorePlan, exponents: Exponents, point: Stream) -> list[Stage]:
    rule = plan.model.rule
    about = f"The point's closeness to each of {len(plan.model.vectors)} vectors: their dot product"
    if plan.vectors.square_shift is None:
        about += ". With one sharpness, |point|^2 would cancel between the two classes."
    else:
        about += f", less |point|^2 >> {plan.vectors.square_shift}."
    products = summing_stage("products", plan.vectors, point, gives="closeness", about=about)
    stages = [products, exponent_stage(exponents, products.output)]
    if len(plan.model.vectors) > rule.classes:
        stages.append(strongest_stage(exponents.owners, stages[-1].output))
    if rule.is_by_sign:
        stages.append(contrast_stage(stages[-1].output))
    return stages


def _kernel(plan: CorePlan, point: Stream) -> list[Stage]:
    if plan.exponents:
        return _strongest(plan, plan.exponents, point)
    count = plan.vectors.count
    if not (plan.table and plan.weights):
        about = f"The dot product with each of {count} vectors."
        return [summing_stage("products", plan.vectors, point, gives="sum", about=about)]
    about = f"The squared distance to each of {count} vectors."
    distances = summing_stage("distances", plan.vectors, point, gives="distance", about=about)
    gaussian = gaussian_stage(plan.table, distances.output)
    about = "For each score, the sum of the kernel's values times their weights."
    weights = summing_stage("weights", plan.weights, gaussian.output, gives="sum", about=about)
    return [distances, gaussian, weights]


def core_stages(plan: CorePlan) -> list[Stage]:
    """The stages in order. Each takes the stream that the one before it gives."""
    codes = Stream("code", Span(*signed_range(plan.model.encoder.code_bits)))
    stages = _projection(plan, codes)
    stages += _kernel(plan, stages[-1].output if stages else codes)
    return [*stages, decision_stage(plan.model.rule, plan.bias, stages[-1].output)]
