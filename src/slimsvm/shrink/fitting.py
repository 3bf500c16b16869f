"""Fitting a network to a distillation set, freely or on a number grid."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.model.fields import signed_range
from slimsvm.model.widths import Widths
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.simd import aligned, padded
from slimsvm.shrink.descent import BATCH, TILE, Activations, AdamState, Parameters, Task, run
from slimsvm.shrink.distillation import DistillationSet
from slimsvm.shrink.network import LEAST_SCALE, Network
from slimsvm.shrink.quantization import vector_step

# Each learning rate is a share of the typical size of its kind of parameter.
VECTOR_RATE = 0.015
WEIGHT_RATE = 0.03
BIAS_RATE = 0.03
MATRIX_RATE = 0.03
GAIN_RATE = 0.01
LIMIT_RATE = 0.01
LEAST_SPREAD = 1e-3
"""Added to the vectors' spread, so that vectors which coincide can still move."""
WARM_UP_STEPS = 40
"""The rates rise for this long while Adam's moments fill. They also fall straight to zero."""
WEIGHT_DECAY = 0.004
"""Per real row. It keeps weights from cancelling, which the exp table's steps would spoil."""
MEASURED_BATCHES = 256
"""The most batches on which a loss or a saliency is measured."""
UPDATES_BETWEEN_CHECKS = 2**25
"""Parameters times steps, between two looks at whether the run was abandoned."""

_FITTED = Parameters._fields[1:]
"""The names, in `Network` and `Parameters` alike, of what descent changes."""


@dataclass(frozen=True)
class Fit:
    """A fitted network, and how well it fits."""

    network: Network
    loss: float
    """Mean cross-entropy on the distillation set."""


def _whole_tiles(rows: int) -> int:
    return rows + -rows % TILE


def _parameters(network: Network) -> Parameters:
    """Zeros in the network's shape, with padding."""
    shape = network.shape
    features = padded(shape.features)
    vectors = _whole_tiles(shape.vectors)
    scores = padded(network.weights.shape[1])
    shapes = {
        "gain": (features,),
        "limit": (features,),
        "matrix": (_whole_tiles(shape.rank), features),
        "vectors": (vectors, padded(shape.dimensions)),
        "weights": (vectors, scores),
        "bias": (scores,),
    }
    ends = np.cumsum([math.prod(each) for each in shapes.values()])
    flat = aligned((int(ends[-1]),), np.float32)
    parts = zip(shapes, np.split(flat, ends[:-1]), strict=True)
    return Parameters(flat, **{name: part.reshape(shapes[name]) for name, part in parts})


def _activations(network: Network) -> Activations:
    """Room for one batch. Without a projection, the points are the codes."""
    shape = network.shape
    widest = padded(max(shape.features, network.weights.shape[1], BATCH))
    codes, code_slope, points, point_slope, scores = aligned((5, widest, BATCH), np.float32)
    kernel, kernel_slope = aligned((2, padded(shape.vectors), BATCH), np.float32)
    return Activations(
        codes=codes,
        points=points if shape.rank else codes,
        kernel=kernel,
        scores=scores,
        kernel_slope=kernel_slope,
        point_slope=point_slope if shape.rank else code_slope,
        code_slope=code_slope,
        turned=aligned((BATCH, widest), np.float32),
    )


def _fields(network: Network, parameters: Parameters) -> dict[str, Floats]:
    """Views without the padding, by the network's names for them."""
    return {
        name: getattr(parameters, name)[tuple(map(slice, value.shape))]
        for name in _FITTED
        if (value := getattr(network, name)) is not None
    }


def _flat(network: Network, **values: Floats | float) -> Floats:
    """A flat array with these values in the named parameters' places, and zeros elsewhere."""
    parameters = _parameters(network)
    for name, view in _fields(network, parameters).items():
        view[...] = values.get(name, 0.0)
    return parameters.flat


class _Session:
    """A network laid out for the compiled loop."""

    def __init__(self, network: Network, examples: DistillationSet) -> None:
        self.task = Task(
            rows=examples.rows,
            targets=examples.targets,
            features=network.features,
            dimensions=network.shape.dimensions,
            vectors=network.shape.vectors,
            point_limit=network.point_limit,
        )
        self.exact = _flat(network, **{name: getattr(network, name) for name in _FITTED})
        self.rounded = _parameters(network)
        self.gradient = _parameters(network)
        self.activations = _activations(network)
        self.adam = AdamState(*aligned((len(AdamState._fields), len(self.exact)), np.float32))
        self.adam.low[:] = -np.inf
        self.adam.high[:] = np.inf

    def run(self, order: Ints, paces: Floats, saliency: Floats) -> float:
        """`descent.run` on this network."""
        buffers = self.exact, self.rounded, self.gradient, self.adam, self.activations
        return run(self.task, order, paces, *buffers, saliency)

    def measure(self, saliency: Floats) -> float:
        """The mean loss. Unless `saliency` is empty, it gains each feature's."""
        order = np.arange(min(len(self.task.rows), MEASURED_BATCHES))
        return self.run(order, paces=np.zeros(0), saliency=saliency) / len(order) / BATCH


def feature_saliency(network: Network, examples: DistillationSet) -> Floats:
    """[feature] how much the loss depends on each: its summed squared change without that one."""
    saliency = np.zeros(len(network.features))
    _Session(network, examples).measure(saliency)
    return saliency


def _learning_rates(network: Network, examples: DistillationSet) -> dict[str, Floats | float]:
    """By parameter. One that has no rate stays as it is."""
    spread = float(network.vectors.std()) + LEAST_SPREAD
    typical_weight = float(np.sqrt(np.mean(network.weights**2))) + 1
    rates: dict[str, Floats | float] = {
        "vectors": VECTOR_RATE * spread,
        "weights": WEIGHT_RATE * typical_weight,
        "bias": BIAS_RATE,
    }
    if network.matrix is not None:
        rates["matrix"] = MATRIX_RATE * float(np.abs(network.matrix).mean())
    else:
        rates["gain"] = GAIN_RATE * (network.gain + network.gain.mean())
    if examples.input_map.limit is not None:
        rates["limit"] = LIMIT_RATE * network.limit
    return rates


def _set_up_adam(
    adam: AdamState, network: Network, examples: DistillationSet, widths: Widths | None
) -> None:
    """Set each parameter's learning rate, decay, range and grid."""
    low = dict.fromkeys(_FITTED, -np.inf) | {"gain": LEAST_SCALE, "limit": LEAST_SCALE}
    high = dict.fromkeys(_FITTED, np.inf)
    if network.matrix is None:
        high["limit"] = network.point_limit
    step = {}
    if widths and widths.weight_step and widths.octave_bits is not None:
        step = {"vectors": vector_step(widths, widths.octave_bits), "weights": widths.weight_step}
        for name, bits in (("vectors", widths.vector_bits), ("weights", widths.weight_bits)):
            low[name], high[name] = (level * step[name] for level in signed_range(bits))
    adam.rate[:] = _flat(network, **_learning_rates(network, examples))
    adam.decay[:] = _flat(network, weights=WEIGHT_DECAY * BATCH / examples.real_rows)
    adam.step[:] = _flat(network, **step)
    adam.low[:] = _flat(network, **low)
    adam.high[:] = _flat(network, **high)


def fit(
    network: Network,
    examples: DistillationSet,
    *,
    steps: int,
    random: np.random.Generator,
    workers: Workers,
    widths: Widths | None = None,
) -> Fit:
    """Improve a network by minibatch descent.

    Parameters
    ----------
    network : The start.
    examples : The rows and targets.
    steps : How many batches to learn from.
    random : For their order.
    workers : Asked now and then whether the run was abandoned.
    widths : From `quantization.on_grid`. The result's vectors and weights lie on their grids.
    """
    session = _Session(network, examples)
    _set_up_adam(session.adam, network, examples, widths)
    batches = len(examples.rows)
    epochs = math.ceil(steps / batches)
    order = np.concatenate([random.permutation(batches) for _ in range(epochs)])
    time = np.arange(steps) + 1.0
    paces = np.minimum(time / WARM_UP_STEPS, 1) * (1 - time / steps)
    between_checks = max(1, UPDATES_BETWEEN_CHECKS // len(session.exact))
    for start in range(0, steps, between_checks):
        part = slice(start, min(start + between_checks, steps))
        session.run(order[part], paces[part], saliency=np.zeros(0))
        workers.check()
    loss = session.measure(saliency=np.zeros(0))
    fitted = {name: view.astype(float) for name, view in _fields(network, session.rounded).items()}
    return Fit(replace(network, **fitted), loss)  # type: ignore[arg-type]
