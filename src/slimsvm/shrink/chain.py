"""Chains of ever smaller networks, each cut from the one before and fitted again.

`explore` finds a chain on all training rows. `replay` fits the same shapes to a fold's rows, so
that each link can be validated. Only the shapes carry over, never the features or the vectors.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import Widths
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.distillation import DistillationSet, Quota
from slimsvm.shrink.fitting import Fit, fit
from slimsvm.shrink.network import Network, Shape
from slimsvm.shrink.pruning import first_network, on_grid, reshaped

KEPT_SHARE = 0.72
MOST_VECTORS = 1024
FEWEST_STEPS = 1400
VERY_WIDE = 256
"""Past this many features, a cut drops half of them: these links cost most of the time."""
WIDE = 24
"""From this many features on, a chain with a projection is tried as well."""
QUOTA_SWEEPS = 5


@dataclass(frozen=True)
class Recipe:
    """The shapes from a chain's first link to this one, and the widths to round it to."""

    shapes: tuple[Shape, ...]
    widths: Widths


@dataclass(frozen=True)
class Shrunk:
    recipe: Recipe
    model: KernelModel
    widths: Widths
    """The recipe's, with the grid that the model lies on."""
    loss: float
    table_bytes: float


class Shrinker:
    def __init__(self, lessons: DistillationSet, seed: int, workers: Workers) -> None:
        self.lessons, self.workers, self.random = lessons, workers, np.random.default_rng(seed)
        self.scores = lessons.targets.shape[1]
        # Every row is seen several times in a fit, until there are so many that once is plenty.
        batches = len(lessons.rows)
        self.steps = max(FEWEST_STEPS, min(8 * batches, 6000), batches // 2)

    def _first(self, count: int) -> Fit:
        network = first_network(self.lessons, count)
        for _ in range(2):  # the rates follow the parameters' sizes, which change most here
            result = fit(network, self.lessons, self.steps, self.random, self.workers)
            network = result.network
        return result

    def _cut(self, network: Network, shape: Shape) -> Fit:
        start = reshaped(network, shape, self.lessons)
        return fit(start, self.lessons, self.steps, self.random, self.workers)

    def _round(self, network: Network, recipe: Recipe) -> Shrunk:
        start, widths = on_grid(network, recipe.widths, self.lessons)
        result = fit(start, self.lessons, self.steps, self.random, self.workers, widths)
        size = network.shape.table_bytes(self.scores, widths.vector_bits, widths.weight_bits)
        network = result.network
        if self.lessons.quota:
            network = _meeting(network, self.lessons.quota)
        model = network.as_model(self.lessons.input_map, self.lessons.reference.schema)
        return Shrunk(recipe, model, widths, result.loss, size)

    def _width_options(self, shape: Shape) -> Iterator[Widths]:
        """Packing must save more bytes than the code that unpacks takes."""
        entries = shape.vectors * (shape.rank or shape.features)
        pack_weights = self.scores > 2 and shape.vectors * self.scores >= 100
        table = Widths(index_bits=4 if entries < 400 else 5)
        if entries < 4000:
            yield table
        if entries >= 40:
            yield replace(table, vector_bits=4)
            if pack_weights:
                yield replace(table, vector_bits=4, weight_bits=4)
        if entries >= 200:
            yield replace(table, vector_bits=2, weight_bits=4 if pack_weights else 8)

    def _next_shapes(self, shape: Shape) -> list[Shape]:
        vectors, features, rank = (
            int(n * KEPT_SHARE + 0.25) for n in (shape.vectors, shape.features, shape.rank)
        )
        if shape.features > VERY_WIDE:
            features = shape.features // 2
        options = [replace(shape, vectors=vectors)] if vectors else []
        if features > shape.rank:
            options.append(replace(shape, features=features))
        if rank:
            options.append(replace(shape, rank=rank))
        return options

    def _opening(self, projected: bool, max_vectors: int | None) -> list[Shape]:
        """The shapes that involve no choice: the first, down to the cap, then the projection."""
        reference = self.lessons.reference
        support, features = len(reference.vectors), self.lessons.input_map.dimensions
        if reference.is_collapsed:  # its vectors say nothing of how many Gaussians it takes
            support = 4 * reference.rule.classes
        classes = reference.rule.classes
        count = min(max(32, 10 * classes, support // 8), max(support, 2 * classes), MOST_VECTORS)
        shapes = [Shape(count, features)]
        while max_vectors and shapes[-1].vectors > max_vectors:
            shapes.append(Shape(max(int(shapes[-1].vectors * KEPT_SHARE), max_vectors), features))
        if projected:
            shapes.append(replace(shapes[-1], rank=min(features // 2, max(8, 2 * classes))))
        return shapes

    def explore(
        self, projected: bool, max_vectors: int | None
    ) -> list[tuple[tuple[Shape, ...], Network]]:
        """At each link, take the cut that costs the least loss for each byte that it saves."""
        shapes = self._opening(projected, max_vectors)
        current = self._first(shapes[0].vectors)
        for shape in shapes[1:]:
            current = self._cut(current.network, shape)
        links = [(tuple(shapes), current.network)]
        while options := self._next_shapes(current.network.shape):
            fits = [self._cut(current.network, shape) for shape in options]
            floor = min(result.loss for result in (current, *fits)) - 1e-3
            size = current.network.shape.table_bytes(self.scores)
            saved = [max(size - shape.table_bytes(self.scores), 0.5) for shape in options]
            best = int(np.argmin([(f.loss - floor) / s for f, s in zip(fits, saved, strict=True)]))
            current = fits[best]
            shapes.append(options[best])
            links.append((tuple(shapes), current.network))
        return links

    def roundings(self, shapes: tuple[Shape, ...], network: Network) -> list[Shrunk]:
        return [self._round(network, Recipe(shapes, w)) for w in self._width_options(network.shape)]

    def replay(self, recipes: Collection[Recipe]) -> dict[Recipe, Shrunk]:
        networks: dict[tuple[Shape, ...], Network] = {}

        def network_for(shapes: tuple[Shape, ...]) -> Network:
            if shapes not in networks:
                first = len(shapes) == 1
                result = (
                    self._first(shapes[0].vectors)
                    if first
                    else self._cut(network_for(shapes[:-1]), shapes[-1])
                )
                networks[shapes] = result.network
            return networks[shapes]

        return {recipe: self._round(network_for(recipe.shapes), recipe) for recipe in recipes}


def _meeting(network: Network, quota: Quota) -> Network:
    """With biases at which each class is predicted on as many rows as the quota says."""
    scores = network.kernel(quota.rows) @ network.weights + network.bias
    single = scores.shape[1] == 1
    if single:  # the first class's score is zero
        scores = np.pad(scores, ((0, 0), (1, 0)))
    shifts = np.zeros(scores.shape[1])
    for _ in range(1 if single else QUOTA_SWEEPS):
        for label in np.flatnonzero((quota.counts > 0) & (quota.counts < len(scores))):
            shifted = scores + shifts
            lead = shifted[:, label] - np.delete(shifted, label, axis=1).max(axis=1)
            count = quota.counts[label]
            # Halfway between the last row that gets the class and the first that does not.
            shifts[label] -= np.sort(lead)[::-1][count - 1 : count + 1].mean()
    return replace(network, bias=network.bias + (np.diff(shifts) if single else shifts))


def efficient(models: list[Shrunk]) -> list[Shrunk]:
    """By rising size, those that fit the lessons better than every smaller one."""
    front: list[Shrunk] = []
    for model in sorted(models, key=lambda model: (model.table_bytes, model.loss)):
        if not front or model.loss < front[-1].loss:
            front.append(model)
    return front
