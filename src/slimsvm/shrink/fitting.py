"""Fitting a network to a distillation set, freely or on a number grid."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.model.integer_kernels.exponent import MOST_SHARPNESS
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.runtime.simd import aligned, padded
from slimsvm.shrink.descent import BATCH, TILE, Activations, AdamState, Parameters, Task, run
from slimsvm.shrink.distillation import DistillationSet
from slimsvm.shrink.network import LEAST_SCALE, Network
from slimsvm.shrink.quantization import VectorGrid

# Each learning rate is a share of the typical size of its kind of parameter.
VECTOR_RATE = 0.03
SHARPNESS_RATE = 0.01
HEIGHT_RATE = 0.05
MATRIX_RATE = 0.03
GAIN_RATE = 0.01
LIMIT_RATE = 0.01
LEAST_SPREAD = 1e-3
"""Added to the vectors' spacing, so that vectors which coincide can still move."""
WARM_UP_STEPS = 40
"""The rates rise for this long while Adam's moments fill. They also fall straight to zero."""
FIRST_DOUBLINGS, LAST_DOUBLINGS = 0, 3
"""Of `descent`'s b, which takes each value for an equal share of a fit."""
SHARPNESS_RANGE = 6
"""Each stays within this factor of the median, so that the chip's 8 bits can hold them all."""
SHARPNESS_PINNED_FROM = 0.5
"""The share of pinned entries, from which on every sharpness is on its grid too."""
PINNED_SHARES = 0.2, 0.4, 0.55, 0.68, 0.78, 0.86, 0.92, 0.96, 1, 1, 1
"""Of the vectors' entries, that are fixed on their grid in each equal part of a rounding fit."""
MEASURED_BATCHES = 192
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
    shapes = {
        "gain": (features,),
        "limit": (features,),
        "matrix": (_whole_tiles(shape.rank), features),
        "vectors": (vectors, padded(shape.dimensions)),
        "sharpness": (padded(vectors),),
        "heights": (padded(vectors),),
    }
    ends = np.cumsum([math.prod(each) for each in shapes.values()])
    flat = aligned((int(ends[-1]),), np.float32)
    parts = zip(shapes, np.split(flat, ends[:-1]), strict=True)
    return Parameters(flat, **{name: part.reshape(shapes[name]) for name, part in parts})


def _activations(network: Network) -> Activations:
    """Room for one batch. Without a projection, the points are the codes."""
    shape = network.shape
    widest = padded(max(shape.features, BATCH))
    codes, code_slope, points, point_slope = aligned((4, widest, BATCH), np.float32)
    distances, exponent_slope = aligned((2, padded(shape.vectors), BATCH), np.float32)
    scores, totals, odds = aligned((3, network.rule.classes, BATCH), np.float32)
    return Activations(
        codes=codes,
        points=points if shape.rank else codes,
        distances=distances,
        scores=scores,
        totals=totals,
        odds=odds,
        exponent_slope=exponent_slope,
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
            starts=np.r_[0, np.cumsum(np.bincount(network.owners))],
            dimensions=network.shape.dimensions,
            vectors=network.shape.vectors,
            point_limit=network.point_limit,
        )
        self.parameters = _parameters(network)
        self.fields = _fields(network, self.parameters)
        for name, view in self.fields.items():
            view[...] = getattr(network, name)
        self.gradient = _parameters(network)
        self.activations = _activations(network)
        self.adam = AdamState(
            *aligned((len(AdamState._fields), len(self.parameters.flat)), np.float32)
        )
        self.adam.low[:] = -np.inf
        self.adam.high[:] = np.inf

    def run(self, order: Ints, paces: Floats, doublings: Ints, saliency: Floats) -> float:
        """`descent.run` on this network."""
        buffers = self.parameters, self.gradient, self.adam, self.activations
        return run(self.task, order, paces, doublings, *buffers, saliency)

    def measure(self, saliency: Floats) -> float:
        """The mean loss. Unless `saliency` is empty, it gains each feature's."""
        order = np.arange(min(len(self.task.rows), MEASURED_BATCHES))
        doublings = np.full(len(order), FIRST_DOUBLINGS)
        return self.run(order, np.zeros(0), doublings, saliency) / len(order) / BATCH


def feature_saliency(network: Network, examples: DistillationSet) -> Floats:
    """[feature] how much the loss depends on each: its summed squared change without that one."""
    saliency = np.zeros(len(network.features))
    _Session(network, examples).measure(saliency)
    return saliency


def _spacing(vectors: Floats) -> float:
    """The typical gap in each dimension between a vector and its nearest neighbour."""
    nearest = np.partition(squared_distances(vectors, vectors), 1, axis=1)[:, 1]
    return math.sqrt(nearest.mean() / vectors.shape[1])


def _learning_rates(
    network: Network, examples: DistillationSet, grid: VectorGrid | None
) -> dict[str, Floats | float]:
    """By parameter. One that has no rate stays as it is."""
    spread = _spacing(network.vectors) + LEAST_SPREAD
    rates: dict[str, Floats | float] = {
        "vectors": VECTOR_RATE * spread,
        "heights": HEIGHT_RATE,
    }
    if not (grid and grid.rounding.shares_sharpness):
        rates["sharpness"] = SHARPNESS_RATE * network.sharpness
    if network.matrix is not None:
        rates["matrix"] = MATRIX_RATE * float(np.abs(network.matrix).mean())
    else:
        rates["gain"] = GAIN_RATE * (network.gain + network.gain.mean())
    if examples.input_map.limit is not None:
        rates["limit"] = LIMIT_RATE * network.limit
    return rates


def _set_up_adam(
    adam: AdamState, network: Network, examples: DistillationSet, grid: VectorGrid | None
) -> None:
    """Set each parameter's learning rate, range and grid."""
    low = dict.fromkeys(_FITTED, -np.inf) | {"gain": LEAST_SCALE, "limit": LEAST_SCALE}
    high = dict.fromkeys(_FITTED, np.inf)
    typical = float(np.median(network.sharpness))
    low["sharpness"], high["sharpness"] = typical / SHARPNESS_RANGE, typical * SHARPNESS_RANGE
    if network.matrix is None:
        high["limit"] = network.point_limit
    if grid:
        low["vectors"], high["vectors"] = grid.ends
    adam.rate[:] = _flat(network, **_learning_rates(network, examples, grid))
    adam.low[:] = _flat(network, **low)
    adam.high[:] = _flat(network, **high)


def _pin(session: _Session, network: Network, grid: VectorGrid, share: float) -> None:
    """Fix the `share` of the entries that lie nearest to their grid, where they then stay.

    The others make up for each step's error, which they could not if all were rounded at once.
    """
    vectors = session.fields["vectors"]
    nearest = grid.nearest(vectors)
    gaps = np.abs(vectors - nearest)
    pinned = gaps <= np.quantile(gaps, share)
    vectors[pinned] = nearest[pinned]
    fixed: dict[str, Floats | float] = {"vectors": pinned.astype(float)}
    if share >= SHARPNESS_PINNED_FROM:
        sharpness = session.fields["sharpness"]
        step = sharpness.max() / MOST_SHARPNESS
        sharpness[:] = np.rint(sharpness / step) * step
        fixed["sharpness"] = 1
    places = _flat(network, **fixed) > 0
    session.adam.low[places] = session.adam.high[places] = session.parameters.flat[places]


def fit(
    network: Network,
    examples: DistillationSet,
    *,
    steps: int,
    random: np.random.Generator,
    workers: Workers,
    grid: VectorGrid | None = None,
) -> Fit:
    """Improve a network by minibatch descent.

    Parameters
    ----------
    network : The start.
    examples : The rows and targets.
    steps : How many batches to learn from.
    random : For their order.
    workers : Asked now and then whether the run was abandoned.
    grid : From `quantization.on_grid`. The result's vectors lie on it.
    """
    session = _Session(network, examples)
    _set_up_adam(session.adam, network, examples, grid)
    batches = len(examples.rows)
    epochs = math.ceil(steps / batches)
    order = np.concatenate([random.permutation(batches) for _ in range(epochs)])
    time = np.arange(steps) + 1.0
    paces = np.minimum(time / WARM_UP_STEPS, 1) * (1 - time / steps)
    levels = LAST_DOUBLINGS - FIRST_DOUBLINGS + 1
    doublings = FIRST_DOUBLINGS + np.arange(steps) * levels // steps
    between_checks = max(1, UPDATES_BETWEEN_CHECKS // len(session.parameters.flat))
    stages = np.array_split(np.arange(steps), len(PINNED_SHARES) if grid else 1)
    for stage, share in zip(stages, PINNED_SHARES, strict=False):
        if grid:
            _pin(session, network, grid, share)
        for part in np.array_split(stage, math.ceil(len(stage) / between_checks)):
            session.run(order[part], paces[part], doublings[part], saliency=np.zeros(0))
            workers.check()
    loss = session.measure(saliency=np.zeros(0))
    fitted = {name: view.astype(float) for name, view in session.fields.items()}
    return Fit(replace(network, **fitted), loss)  # type: ignore[arg-type]
