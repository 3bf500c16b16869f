"""Building the candidates on all training rows, and again in each fold to validate them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slimsvm.arrays import Floats, Ints, Split
from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, sample
from slimsvm.design.reference import Search
from slimsvm.design.request import DEFAULT_MAX_LOSS, Request
from slimsvm.lower.narrowest import GENEROUS, narrowest_widths
from slimsvm.lower.rounding import lower
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import Widths
from slimsvm.parallel import Workers
from slimsvm.shrink.chain import WIDE, Recipe, Shrinker, Shrunk, efficient
from slimsvm.shrink.lessons import class_margins, prepare
from slimsvm.studies.tuning import fit_cell
from slimsvm.train.landscape import Cell

Kind = Literal["shrunk", "projected", "grid", "reference"]

VALIDATION_ROWS = 5000
"""Folds are added until this many rows are validated, or all are."""
NOISY_VALIDATION_ROWS = 1000
"""A fold's rows are each given several draws of the noise, up to about this many."""
RANGE_ROWS = 5000


@dataclass(frozen=True)
class GridRecipe:
    """A cell's own SVM, with all its support vectors."""

    cell: Cell
    widths: Widths


@dataclass(frozen=True, eq=False)
class Built:
    kind: Kind
    recipe: Recipe | GridRecipe
    model: IntegerModel


@dataclass(frozen=True, eq=False)
class Validation:
    """What models made without a row said of it. With repeated folds, a row comes up again."""

    rows: Ints
    reference: Ints
    margin: Floats
    """The reference's, relative to its median in the fold."""
    predictions: Ints
    """[candidate, validated row]"""


def _grid_cells(search: Search, request: Request) -> list[Cell]:
    """The reference, and the picks of both epsilon-constrained rules."""
    landscape, best = search.landscape, search.best
    allowed = DEFAULT_MAX_LOSS if request.max_loss is None else request.max_loss
    cells = [best, landscape.fewest_vectors(best.error + allowed / 100 + 1e-12)]
    fewest = landscape.pareto_front()[0].vectors
    cells.append(landscape.least_error(max(fewest, request.max_vectors or best.vectors / 2)))
    return list(dict.fromkeys(cells))


def _blends(X: Floats, random: np.random.Generator) -> Floats:
    """Rows between the training rows. An SVM's own rows keep its margin, and so hide rounding."""
    first, second = X[random.integers(len(X), size=(2, 1500))]
    return np.asarray(first + random.uniform(0, 0.4, (len(first), 1)) * (second - first))


def build(
    training: Dataset, search: Search, request: Request, workers: Workers
) -> tuple[KernelModel, list[Built]]:
    """The reference SVM, and the candidates: those of each shrunken kind by rising size."""
    seed = request.seed
    observed = training.observed(np.random.default_rng(seed))
    X = sample(observed, RANGE_ROWS, np.random.default_rng(seed)).X

    def from_grid(cell: Cell) -> Built:
        random = np.random.default_rng(seed)
        model = fit_cell(training, search.scaling, cell, random, workers)
        widths = narrowest_widths(model, observed.X, _blends(X, random), changes=0.004)
        return Built("grid", GridRecipe(cell, widths), lower(model, widths, observed.X))

    grid = workers.map(from_grid, _grid_cells(search, request), "Training the reference SVM")
    reference = grid[0].model.source
    lessons = prepare(reference, training, np.random.default_rng(seed))
    kinds = [False, True] if reference.input_map.dimensions >= WIDE else [False]
    chains = workers.map(
        lambda projected: Shrinker(lessons, seed, workers).explore(projected, request.max_vectors),
        kinds,
        "Shrinking",
    )
    links = [link for chain in chains for link in chain]
    rounded = workers.map(
        lambda link: Shrinker(lessons, seed, workers).roundings(*link), links, "Rounding"
    )
    every = [model for models in rounded for model in models]
    # A projection fits its lessons more closely whether or not it generalises, so it may join
    # the plain models but never displace them.
    fronts: dict[Kind, list[Shrunk]] = {
        "shrunk": efficient([model for model in every if not model.recipe.shapes[-1].rank]),
        "projected": [model for model in efficient(every) if model.recipe.shapes[-1].rank],
    }
    shrunk = [
        Built(kind, each.recipe, lower(each.model, each.widths, observed.X))
        for kind, front in fronts.items()
        for each in front
    ]
    faithful = lower(reference, GENEROUS, observed.X)
    return reference, [
        *shrunk,
        *grid,
        Built("reference", GridRecipe(search.best, GENEROUS), faithful),
    ]


def _validation_splits(training: Dataset, random: np.random.Generator) -> list[Split]:
    splits = folds(training, 5, 2 if len(training) < 1000 else 1, random)
    if training.groups is not None and len(training) <= 10 * VALIDATION_ROWS:
        return splits  # groups differ, so every one counts
    enough = np.searchsorted(np.cumsum([len(test) for _, test in splits]), VALIDATION_ROWS) + 1
    return splits[: max(2, int(enough))]


def validate(
    training: Dataset, search: Search, built: Sequence[Built], seed: int, workers: Workers
) -> Validation:
    """Each fold gets its own scaler, reference SVM, made-up rows, features and vectors."""
    recipes = [candidate.recipe for candidate in built]

    def in_fold(task: tuple[int, Split]) -> tuple[Ints, Ints, Floats, Ints]:
        number, (train, held) = task
        data, random = training.take(train), np.random.default_rng([seed, number])
        if training.noise:
            held = np.tile(held, int(np.clip(NOISY_VALIDATION_ROWS // len(held), 1, 10)))
        X, seen = training.take(held).observed(random).X, data.observed(random).X
        cells = dict.fromkeys(r.cell for r in recipes if isinstance(r, GridRecipe))
        svms = {cell: fit_cell(data, search.scaling, cell, random, workers) for cell in cells}
        reference = svms[search.best]
        shrinker = Shrinker(prepare(reference, data, random), seed + number, workers)
        shrunk = shrinker.replay([recipe for recipe in recipes if isinstance(recipe, Recipe)])
        models = (
            lower(shrunk[recipe].model, shrunk[recipe].widths, seen)
            if isinstance(recipe, Recipe)
            else lower(svms[recipe.cell], recipe.widths, seen)
            for recipe in recipes
        )
        scores = reference.in_batches(reference.score_batch, X)
        margin = np.abs(class_margins(reference, scores).max(axis=1))
        predictions = np.array([model.class_indices(X) for model in models])
        return (
            held,
            reference.rule.decide(scores),
            margin / (np.median(margin) + 1e-12),
            predictions,
        )

    # New folds: on those of the search, the reference is the luckiest of many cells.
    splits = _validation_splits(training, np.random.default_rng([seed, 1]))
    results = workers.map(in_fold, list(enumerate(splits)), "Validating")
    return Validation(*(np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True)))
