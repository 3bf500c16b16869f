"""Chains of ever smaller networks, each cut from the one before and fitted again.

`explore` finds a chain on all training rows. `replay` fits the same shapes to a fold's rows, so
that each link can be validated. Only the shapes carry over, never the features or the vectors.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.distillation import DistillationSet
from slimsvm.shrink.expense import Expense
from slimsvm.shrink.fitting import Fit, fit
from slimsvm.shrink.initial import first_network
from slimsvm.shrink.network import Network, Shape
from slimsvm.shrink.pruning import pruned
from slimsvm.shrink.quantization import Rounding, VectorGrid, on_grid, roundings_for
from slimsvm.shrink.quota import favours_for

KEPT_SHARE = 0.72
"""Of the vectors, features or projected dimensions, in one cut."""
ROW_VECTORS, WORD_ENTRIES, MANY = 2, 4, 11
"""The C's lanes pad vectors and dimensions to these multiples, so cuts to MANY or more follow."""
VERY_WIDE = 256
"""Past this many features, a cut drops half of them: these links cost most of the time."""
WIDE = 24
"""From this many features on, a chain with a projection is tried as well."""
NARROW, VECTORS_PER_FEATURE = 8, 16
"""It is from NARROW on, if the first vectors are so many that a matrix costs little beside them."""

FEWEST_FIRST_VECTORS = 32
FIRST_VECTORS_PER_CLASS = 10
SUPPORT_PER_FIRST_VECTOR = 4
"""A first network starts with the most vectors that any of these three asks for."""
MOST_FIRST_ENTRIES = 14_000
"""The support vectors ask for no more than so many entries, which bounds the time."""
MOST_VECTORS = 1024
COLLAPSED_SUPPORT_PER_CLASS = 4
"""Stands in for the support vectors of a linear reference, which keeps only their sums."""
FEWEST_FIRST_DIMENSIONS = 8
"""Of a projection, unless there are fewer features."""

FEWEST_STEPS = 1400
EPOCHS = 5
ENOUGH_STEPS = 6000
"""A fit sees every row EPOCHS times up to here, and at least half of the rows however many."""
FIRST_FITS = 2
"""The learning rates follow the parameters' sizes, which change most in the first network."""

TYPICAL_ROUNDING = Rounding(vector_bits=4)
SIZE_STEP = 1.03
"""Candidates within this factor are all but the same size."""

LEAST_ADDED_LOSS = 1e-3
LEAST_SAVED_BYTES = 0.5
"""With LEAST_ADDED_LOSS, it keeps both sides of a cut's loss per byte above zero."""


@dataclass(frozen=True)
class Recipe:
    """The shapes from a chain's first link to this one, and how it is rounded."""

    shapes: tuple[Shape, ...]
    rounding: Rounding


@dataclass(frozen=True)
class Link:
    """A network of a chain, before any rounding."""

    shapes: tuple[Shape, ...]
    """From the chain's first to its own."""
    network: Network
    loss: float
    expense: float
    """As for `Shrunk`, with a typical rounding."""

    def outdoes(self, other: Link) -> bool:
        """Whether it fits better than the `other`, at no more expense."""
        return self.loss < other.loss and self.expense <= other.expense


@dataclass(frozen=True)
class Shrunk:
    """A link of a chain, fitted on a number grid and so ready to be lowered to integers."""

    recipe: Recipe
    model: KernelModel
    loss: float
    """Mean cross-entropy on the distillation set."""
    expense: float
    """An estimate, with the features' price."""


class Shrinker:
    """Distils a reference model into small networks, by pruning and fitting in turn.

    Parameters
    ----------
    examples : The rows and soft targets that every network is fitted to.
    seed : For the order of the batches. Calls draw on one stream, so their order matters.
    workers : Asked between steps whether the run was abandoned. The work is on one thread.
    expense : What the cuts are to save. By default it is flash.
    """

    def __init__(
        self, examples: DistillationSet, seed: int, workers: Workers, expense: Expense | None = None
    ) -> None:
        self.expense = expense or Expense()
        self.examples = examples
        self.workers = workers
        self.random = np.random.default_rng(seed)
        self.classes = examples.targets.shape[1]
        batches = len(examples.rows)
        self.steps = max(FEWEST_STEPS, min(EPOCHS * batches, ENOUGH_STEPS), batches // 2)

    @property
    def may_project(self) -> bool:
        """Whether a chain with a projection is worth its time."""
        features = self.examples.input_map.dimensions
        vectors = _first_vector_count(self.examples.reference)
        return features >= WIDE or NARROW <= features <= vectors / VECTORS_PER_FEATURE

    def explore(self, projected: bool, max_vectors: int | None) -> list[Link]:
        """A chain down to the smallest network.

        Parameters
        ----------
        projected : Whether the networks project their features to fewer dimensions.
        max_vectors : The most vectors that a link may have, or None for no cap.
        """
        shapes = self._opening(projected, max_vectors)
        current = self._first(shapes[0].vectors)
        for shape in shapes[1:]:
            current = self._cut(current.network, shape)
        links = [self._link(shapes, current)]
        dearness: dict[str, float] = {}
        while options := _next_shapes(current.network.shape, self.classes):
            shape, current = self._cheapest_cut(current, options, dearness)
            shapes.append(shape)
            links.append(self._link(shapes, current))
            if projected and shape.vectors <= shape.rank:  # the matrix alone outweighs plain ones
                break
        return links

    def roundings(self, link: Link) -> list[Shrunk]:
        """A link from `explore`, fitted again with each rounding that suits its size."""
        options = roundings_for(link.network.shape, self.classes)
        return [self._round(link.network, Recipe(link.shapes, rounding)) for rounding in options]

    def replay(self, recipes: Collection[Recipe]) -> dict[Recipe, Shrunk]:
        """Follow each recipe from the start on these examples. Shared links are fitted once."""
        networks: dict[tuple[Shape, ...], Network] = {}

        def network_for(shapes: tuple[Shape, ...]) -> Network:
            if shapes not in networks:
                if len(shapes) == 1:
                    result = self._first(shapes[0].vectors)
                else:
                    result = self._cut(network_for(shapes[:-1]), shapes[-1])
                networks[shapes] = result.network
            return networks[shapes]

        return {recipe: self._round(network_for(recipe.shapes), recipe) for recipe in recipes}

    def _link(self, shapes: list[Shape], fitted: Fit) -> Link:
        expense = self._expense(fitted.network, TYPICAL_ROUNDING)
        return Link(tuple(shapes), fitted.network, fitted.loss, expense)

    def _opening(self, projected: bool, max_vectors: int | None) -> list[Shape]:
        """The shapes that involve no choice: the first, down to the cap, then the projection."""
        reference = self.examples.reference
        features = self.examples.input_map.dimensions
        shapes = [Shape(_first_vector_count(reference), features)]
        most = max(max_vectors or MOST_VECTORS, self.classes)
        while shapes[-1].vectors > most:
            fewer = int(shapes[-1].vectors * KEPT_SHARE)
            shapes.append(Shape(max(fewer, most), features))
        if projected:
            rank = max(FEWEST_FIRST_DIMENSIONS, 2 * reference.rule.classes)
            shapes.append(replace(shapes[-1], rank=min(features, rank)))
        return shapes

    def _fit(self, network: Network, grid: VectorGrid | None = None) -> Fit:
        return fit(
            network,
            self.examples,
            steps=self.steps,
            random=self.random,
            workers=self.workers,
            grid=grid,
        )

    def _first(self, count: int) -> Fit:
        network = first_network(self.examples, count)
        for _ in range(FIRST_FITS):
            result = self._fit(network)
            network = result.network
        return result

    def _cut(self, network: Network, shape: Shape) -> Fit:
        return self._fit(pruned(network, shape, self.examples))

    def _cheapest_cut(
        self, current: Fit, options: dict[str, Shape], dearness: dict[str, float]
    ) -> tuple[Shape, Fit]:
        """The cut that costs the least loss for what it saves.

        `dearness` holds that ratio for each kind of cut when it was last tried. It seldom falls as
        a network shrinks, so a kind is tried again only if it could be the cheapest.
        """
        fits: dict[str, Fit] = {}
        while (kind := min(options, key=lambda kind: dearness.get(kind, 0))) not in fits:
            result = fits[kind] = self._cut(current.network, options[kind])
            added = max(result.loss - current.loss, 0) + LEAST_ADDED_LOSS
            saved = max(self._saving(current.network, result.network), LEAST_SAVED_BYTES)
            dearness[kind] = added / saved
        return options[kind], fits[kind]

    def _saving(self, old: Network, new: Network) -> float:
        """Most vectors will go later, so a feature saves only as if half way there."""
        before, after = old.shape, new.shape
        if before.vectors == after.vectors:
            later = round(math.sqrt(before.vectors * self.classes))
            before, after = replace(before, vectors=later), replace(after, vectors=later)
        saved = self.expense.trend(before) - self.expense.trend(after)
        return saved + self._price(old) - self._price(new)

    def _round(self, network: Network, recipe: Recipe) -> Shrunk:
        examples, rounding = self.examples, recipe.rounding
        result = self._fit(*on_grid(network, rounding, examples))
        favours: Floats = np.zeros(self.classes)
        if examples.quota:
            favours = favours_for(result.network, examples.quota)
        return Shrunk(
            recipe=recipe,
            model=result.network.as_model(examples.input_map, examples.reference.schema, favours),
            loss=result.loss,
            expense=self._expense(network, rounding),
        )

    def _expense(self, network: Network, rounding: Rounding) -> float:
        return self.expense.of(network.shape, rounding) + self._price(network)

    def _price(self, network: Network) -> float:
        """The bytes that it takes to compute its features."""
        prices = self.examples.prices
        return prices.total(network.features) if prices else 0.0


def _first_vector_count(reference: KernelModel) -> int:
    classes = reference.rule.classes
    support = len(reference.vectors)
    if reference.is_collapsed:  # its vectors say nothing of how many Gaussians it takes
        support = COLLAPSED_SUPPORT_PER_CLASS * classes
    affordable = MOST_FIRST_ENTRIES // reference.input_map.dimensions
    wanted = max(
        FEWEST_FIRST_VECTORS,
        FIRST_VECTORS_PER_CLASS * classes,
        min(support // SUPPORT_PER_FIRST_VECTOR, affordable),
    )
    return min(wanted, max(support, 2 * classes), MOST_VECTORS)


def _kept(count: int, unit: int) -> int:
    """How many one cut leaves: if they are many, a multiple of the `unit`.

    It rounds up only from three quarters, so one becomes none.
    """
    kept = int(count * KEPT_SHARE + 0.25)
    return kept if kept < MANY else unit * round(kept / unit)


def _next_shapes(shape: Shape, classes: int) -> dict[str, Shape]:
    """The shapes that are one cut away: with fewer vectors, features or projected dimensions."""
    options = {}
    if shape.vectors > classes:
        options["vectors"] = replace(shape, vectors=max(_kept(shape.vectors, ROW_VECTORS), classes))
    features = _kept(shape.features, WORD_ENTRIES)
    if shape.features > VERY_WIDE:
        features = shape.features // 2
    if features > shape.rank:
        options["features"] = replace(shape, features=features)
    if rank := _kept(shape.rank, WORD_ENTRIES):
        options["rank"] = replace(shape, rank=rank)
    return options


def efficient(models: list[Shrunk]) -> list[Shrunk]:
    """By rising size, those with a lower distillation loss than every smaller one.

    Of those that are all but the same size, only the best stays, since each must be validated.
    """
    front: list[Shrunk] = []
    step_end = 0.0
    for model in sorted(models, key=lambda model: (model.expense, model.loss)):
        if front and model.loss >= front[-1].loss:
            continue
        if front and model.expense < step_end:
            front[-1] = model
        else:
            front.append(model)
            step_end = model.expense * SIZE_STEP
    return front
