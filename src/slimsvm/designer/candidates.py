"""Building the candidates on all training rows, and again in each fold to validate them."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds, sample
from slimsvm.designer.request import Request
from slimsvm.designer.teacher import Given, Teacher
from slimsvm.lower.narrowest import GENEROUS, blends, narrowest_widths
from slimsvm.lower.rounding import has_table_form, lower, training_range
from slimsvm.lower.whole import to_integer
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.widths import Widths
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.chain import WIDE, Recipe, Shrinker, Shrunk, efficient
from slimsvm.shrink.distillation import class_margins, prepare

Kind = Literal["shrunk", "projected", "grid", "reference"]

VALIDATION_ROWS = 5000
"""Folds are added until this many rows are validated, or all are."""
MOST_FOLD_ROWS = 25_000
NOISY_VALIDATION_ROWS = 1000
"""A fold's rows are each given several draws of the noise, up to about this many."""
RANGE_ROWS = 5000


@dataclass(frozen=True)
class GridRecipe:
    """One of the teacher's SVMs, with all its support vectors."""

    number: int
    widths: Widths | None
    """None for a given model at the widths that `export` takes."""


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


def build(
    training: Dataset, teacher: Teacher, request: Request, workers: Workers
) -> tuple[KernelModel, list[Built]]:
    """The reference SVM, and the candidates: those of each shrunken kind by rising size."""
    seed = request.seed
    observed = training.observed(np.random.default_rng(seed))
    ends = np.array(training_range(observed.X))
    X = sample(observed, RANGE_ROWS, np.random.default_rng(seed)).X

    def from_grid(number: int) -> list[Built]:
        model = teacher.svms[number]
        if not has_table_form(model):
            return []
        random = deepcopy(teacher.random)
        widths = narrowest_widths(model, ends, blends(X, random), changes=0.004)
        return [Built("grid", GridRecipe(number, widths), lower(model, widths, ends))]

    lowered = workers.spread(from_grid, range(len(teacher.svms)))
    grid = [each for built in lowered for each in built]
    reference = teacher.svms[0]
    student_map = teacher.student_map(reference, training)
    random = np.random.default_rng(seed)
    lessons = prepare(reference, training, random, student_map, workers.jobs, teacher.fidelity)
    kinds = [False, True] if student_map.dimensions >= WIDE else [False]
    chains = workers.spread(
        lambda projected: Shrinker(lessons, seed, workers).explore(projected, request.max_vectors),
        kinds,
        "Shrinking",
    )
    links = [link for chain in chains for link in chain]
    rounded = workers.spread(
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
        Built(kind, each.recipe, lower(each.model, each.widths, ends))
        for kind, front in fronts.items()
        for each in front
    ]
    if isinstance(teacher, Given):
        faithful = Built(
            "reference", GridRecipe(0, None), to_integer(reference, np.vstack([X, ends]))
        )
    else:
        faithful = Built("reference", GridRecipe(0, GENEROUS), lower(reference, GENEROUS, ends))
    return reference, [*shrunk, *grid, faithful]


def validation_splits(training: Dataset, seed: int) -> list[Split]:
    """New folds: on those of the search, the reference is the luckiest of many cells."""
    random = np.random.default_rng([seed, 1])
    splits = folds(training, 5, 2 if len(training) < 1000 else 1, random)
    if training.groups is not None and len(training) <= 10 * VALIDATION_ROWS:
        return splits  # groups differ, so every one counts
    enough = np.searchsorted(np.cumsum([len(test) for _, test in splits]), VALIDATION_ROWS) + 1
    return splits[: max(2, int(enough))]


def validate(
    training: Dataset, teacher: Teacher, built: Sequence[Built], seed: int, workers: Workers
) -> Validation:
    """Each fold gets its own scaler, reference SVM, made-up rows, features and vectors."""
    recipes = [candidate.recipe for candidate in built]

    def in_fold(task: tuple[int, Split]) -> tuple[Ints, Ints, Floats, Ints]:
        number, (train, held) = task
        data, random = training.take(train), np.random.default_rng([seed, number])
        if len(held) > MOST_FOLD_ROWS:
            held = np.sort(random.choice(held, MOST_FOLD_ROWS, replace=False))
        if training.noise:
            held = np.tile(held, int(np.clip(NOISY_VALIDATION_ROWS // len(held), 1, 10)))
        X = training.take(held).observed(random).X
        seen = np.array(training_range(data.observed(random).X))
        svms = teacher.in_fold(data, random, workers)
        reference = svms[0]
        student_map = teacher.student_map(reference, data)
        lessons = prepare(reference, data, random, student_map, fidelity=teacher.fidelity)
        shrunk = Shrinker(lessons, seed + number, workers).replay(
            [r for r in recipes if isinstance(r, Recipe)]
        )

        def model_for(recipe: Recipe | GridRecipe) -> KernelModel | IntegerModel:
            if isinstance(recipe, Recipe):
                return lower(shrunk[recipe].model, shrunk[recipe].widths, seen)
            svm = svms[recipe.number]
            return lower(svm, recipe.widths, seen) if recipe.widths else svm

        scores = reference.in_batches(reference.score_batch, X)
        margin = np.abs(class_margins(reference, scores).max(axis=1))
        predictions = np.array([model_for(recipe).class_indices(X) for recipe in recipes])
        return (
            held,
            reference.rule.decide(scores),
            margin / (np.median(margin) + 1e-12),
            predictions,
        )

    splits = validation_splits(training, seed)
    results = workers.spread(in_fold, list(enumerate(splits)), "Validating")
    return Validation(*(np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True)))
