"""Fitting a network to its lessons, freely or on a number grid."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.model.fields import signed_range
from slimsvm.model.widths import Widths, code_unit
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.simd import aligned, padded
from slimsvm.shrink.descent import BATCH, Activations, Parameters, Schedule, Task, run
from slimsvm.shrink.distillation import DistillationSet
from slimsvm.shrink.network import Network

MEASURED_BATCHES = 256
WEIGHT_DECAY = 0.004
"""Per real row. It keeps weights from cancelling, which the exp table's steps would spoil."""


@dataclass(frozen=True)
class Fit:
    network: Network
    loss: float
    """Mean cross-entropy on the lessons."""


def _parameters(network: Network) -> Parameters:
    shape, (count, scores) = network.shape, network.weights.shape
    features, rows = padded(shape.features), count + -count % 4
    shapes = [
        (features,),
        (features,),
        (shape.rank + -shape.rank % 4, features),
        (rows, padded(shape.rank or shape.features)),
        (rows, padded(scores)),
        (padded(scores),),
    ]
    ends = np.cumsum([math.prod(each) for each in shapes])
    flat = aligned((int(ends[-1]),), np.float32)
    parts = (
        part.reshape(each) for part, each in zip(np.split(flat, ends[:-1]), shapes, strict=True)
    )
    return Parameters(flat, *parts)


def _fields(network: Network, parameters: Parameters) -> dict[str, Floats]:
    """Views without the padding, by the network's names for them."""
    return {
        name: getattr(parameters, name)[tuple(map(slice, value.shape))]
        for name in Parameters._fields[1:]
        if (value := getattr(network, name)) is not None
    }


def _flat(network: Network, **values: Floats | float) -> Floats:
    parameters = _parameters(network)
    for name, view in _fields(network, parameters).items():
        view[...] = values.get(name, 0.0)
    return parameters.flat


class _Session:
    """A network laid out for the compiled loop."""

    def __init__(self, network: Network, lessons: DistillationSet) -> None:
        self.network, shape = network, network.shape
        dimensions = shape.rank or shape.features
        self.task = Task(
            lessons.rows,
            lessons.targets,
            network.features,
            dimensions,
            shape.vectors,
            network.reach,
        )
        self.exact = _flat(
            network, **{name: getattr(network, name) for name in Parameters._fields[1:]}
        )
        self.rounded, self.gradient = _parameters(network), _parameters(network)
        widest = padded(max(shape.features, lessons.targets.shape[1], BATCH))
        codes, code_slope, points, point_slope, scores = aligned((5, widest, BATCH), np.float32)
        kernel, kernel_slope = aligned((2, padded(shape.vectors), BATCH), np.float32)
        if not shape.rank:
            points, point_slope = codes, code_slope
        turned = aligned((BATCH, widest), np.float32)
        self.activations = Activations(
            codes, points, kernel, scores, kernel_slope, point_slope, code_slope, turned
        )
        self.schedule = Schedule(*aligned((7, len(self.exact)), np.float32))
        self.schedule.low[:], self.schedule.high[:] = -np.inf, np.inf

    def run(self, order: Ints, paces: Floats, saliency: Floats) -> float:
        buffers = self.exact, self.rounded, self.gradient, self.schedule, self.activations
        return run(self.task, order, paces, *buffers, saliency)

    def measure(self, saliency: Floats) -> float:
        order = np.arange(min(len(self.task.rows), MEASURED_BATCHES))
        return self.run(order, np.zeros(0), saliency) / len(order) / BATCH


def feature_saliency(network: Network, lessons: DistillationSet) -> Floats:
    saliency = np.zeros(len(network.features))
    _Session(network, lessons).measure(saliency)
    return saliency


def _plan(
    network: Network, lessons: DistillationSet, widths: Widths | None, schedule: Schedule
) -> None:
    """Set each parameter's rate, in proportion to its kind's size, and its range and grid."""
    spread = float(network.vectors.std()) + 1e-3
    rate: dict[str, Floats | float] = {
        "vectors": 0.015 * spread,
        "weights": 0.03 * (float(np.sqrt(np.mean(network.weights**2))) + 1),
        "bias": 0.03,
    }
    low = dict.fromkeys(Parameters._fields[1:], -np.inf) | {"gain": 1e-4, "limit": 1e-4}
    high = dict.fromkeys(Parameters._fields[1:], np.inf)
    if network.matrix is not None:
        rate["matrix"] = 0.03 * float(np.abs(network.matrix).mean())
    else:
        rate["gain"] = 0.01 * (network.gain + network.gain.mean())
        high["limit"] = network.reach
    if lessons.input_map.limit is not None:
        rate["limit"] = 0.01 * network.limit
    step = {}
    if widths and widths.weight_step and widths.octave_bits is not None:
        vector_step = code_unit(1.0, widths.octave_bits) * 2 ** (
            widths.code_bits - widths.vector_bits
        )
        step = {"vectors": vector_step, "weights": widths.weight_step}
        for name, bits in (("vectors", widths.vector_bits), ("weights", widths.weight_bits)):
            low[name], high[name] = (level * step[name] for level in signed_range(bits))
    schedule.rate[:], schedule.step[:] = _flat(network, **rate), _flat(network, **step)
    schedule.low[:], schedule.high[:] = _flat(network, **low), _flat(network, **high)
    schedule.decay[:] = _flat(network, weights=WEIGHT_DECAY * BATCH / lessons.real_rows)


def fit(
    network: Network,
    lessons: DistillationSet,
    steps: int,
    random: np.random.Generator,
    workers: Workers,
    widths: Widths | None = None,
) -> Fit:
    """With widths, the vectors and weights of the result lie on their grids."""
    session, batches = _Session(network, lessons), len(lessons.rows)
    _plan(network, lessons, widths, session.schedule)
    order = np.concatenate([random.permutation(batches) for _ in range(-(-steps // batches))])
    # A short warm-up while Adam's moments fill, then a straight fall to zero.
    time = np.arange(steps) + 1.0
    paces = np.minimum(time / 40, 1) * (1 - time / steps)
    between_looks = max(1, 2**25 // len(session.exact))
    for start in range(0, steps, between_looks):
        part = slice(start, min(start + between_looks, steps))
        session.run(order[part], paces[part], np.zeros(0))
        workers.check()
    loss = session.measure(np.zeros(0))
    fitted = {name: view.astype(float) for name, view in _fields(network, session.rounded).items()}
    return Fit(replace(network, **fitted), loss)  # type: ignore[arg-type]
