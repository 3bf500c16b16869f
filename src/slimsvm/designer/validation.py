"""Out-of-fold scores: what each candidate, made again without a row, says of that row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import folds
from slimsvm.designer.candidates import Built, GridRecipe
from slimsvm.designer.request import Request
from slimsvm.designer.teacher import Teacher, examples_from
from slimsvm.lower.rounding import lower, training_range
from slimsvm.lower.strongest import lower_strongest
from slimsvm.model.decision import DecisionRule
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints, Split
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.chain import Recipe, Shrinker

FOLDS = 5
FEW_ROWS = 1000
"""Fewer rows are validated twice, in other folds."""
VALIDATION_ROWS = 5000
"""Folds are added until this many rows are validated, or all are."""
MOST_FOLD_ROWS = 25_000
NOISY_ROWS, MOST_NOISY_DRAWS = 1000, 10
"""A fold's rows are each given several draws of the noise, up to about this many rows."""


@dataclass(frozen=True, eq=False)
class Scores:
    """What one model says of some rows, in the units of its real-valued form."""

    answers: Ints
    """[row] the model's own decision, ties and all."""
    leads: Floats
    """[row] by how much that class leads its strongest rival."""
    whole: Floats | None = None
    """[row, score] if they were kept."""
    rule: DecisionRule | None = None
    """By which those give a class. A given model's stand-in may have another than it has."""

    @classmethod
    def of(cls, model: KernelModel | IntegerModel, X: Floats, *, whole: bool) -> Scores:
        """For readings X, [row, feature]. With `whole`, every score is kept."""
        unit = model.score_unit if isinstance(model, IntegerModel) else 1.0

        def of_batch(rows: Floats) -> Floats:
            scores = model.score_batch(rows)
            answers = model.rule.decide(scores)
            kept = scores if whole else scores[:, :0]
            return np.column_stack([answers, unit * model.rule.leads(scores, answers), unit * kept])

        table = model.in_batches(of_batch, X).astype(np.float32)
        answers, leads = table[:, 0].astype(np.intp), table[:, 1]
        if not whole:
            return cls(answers, leads)
        source = model.source if isinstance(model, IntegerModel) else model
        return cls(answers, leads, table[:, 2:], source.rule)

    @classmethod
    def joined(cls, parts: Sequence[Scores]) -> Scores:
        """Those of several folds, one after another."""
        wholes = [part.whole for part in parts if part.whole is not None]
        return cls(
            answers=np.concatenate([part.answers for part in parts]),
            leads=np.concatenate([part.leads for part in parts]),
            whole=np.vstack(wholes) if wholes else None,
            rule=parts[0].rule,
        )


@dataclass(frozen=True, eq=False)
class Validation:
    """With repeated folds, or several draws of noise, a row comes up more than once."""

    rows: Ints
    """Indices into the training rows."""
    reference: Scores
    candidates: tuple[Scores, ...]


def validation_splits(
    training: Dataset, seed: int, *, repeated: bool = True, every_row: bool = False
) -> list[Split]:
    """New folds: on those of the search, the reference is the luckiest of many cells.

    Few rows are `repeated` in other folds. Of many, only some are held out, unless `every_row`.
    """
    random = np.random.default_rng([seed, 1])
    splits = folds(training, FOLDS, 2 if repeated and len(training) < FEW_ROWS else 1, random)
    # Groups differ, so every one counts.
    if every_row or (training.groups is not None and len(training) <= 10 * VALIDATION_ROWS):
        return splits
    validated = np.cumsum([len(test) for _, test in splits])
    enough = int(np.searchsorted(validated, VALIDATION_ROWS)) + 1
    return splits[: max(2, enough)]


def validate(
    training: Dataset, teacher: Teacher, built: Sequence[Built], request: Request, workers: Workers
) -> Validation:
    """Each fold gets its own scaler, reference SVM, made-up rows, features and vectors."""
    recipes = [candidate.recipe for candidate in built]
    seed, steered = request.seed, bool(request.priorities)

    def in_fold(task: tuple[int, Split]) -> Validation:
        number, (train, held) = task
        random = np.random.default_rng([seed, number])
        held = rows_to_score(training, held, random)
        X = training.take(held).observed(random).X
        reference, models = _rebuilt(
            training.take(train), teacher, recipes, random, seed=seed + number, workers=workers
        )
        scores = tuple(Scores.of(model, X, whole=steered) for model in models)
        return Validation(held, Scores.of(reference, X, whole=steered), scores)

    splits = validation_splits(training, seed, every_row=bool(request.priorities.recalls))
    tasks = list(enumerate(splits))
    parts = workers.spread(in_fold, tasks, "Validating")
    by_candidate = zip(*(part.candidates for part in parts), strict=True)
    return Validation(
        rows=np.concatenate([part.rows for part in parts]),
        reference=Scores.joined([part.reference for part in parts]),
        candidates=tuple(map(Scores.joined, by_candidate)),
    )


def rows_to_score(training: Dataset, held: Ints, random: np.random.Generator) -> Ints:
    """Of a fold's `held` rows: not too many, and each several times if noise is to be added."""
    if len(held) > MOST_FOLD_ROWS:
        held = np.sort(random.choice(held, MOST_FOLD_ROWS, replace=False))
    if training.noise:
        held = np.tile(held, int(np.clip(NOISY_ROWS // len(held), 1, MOST_NOISY_DRAWS)))
    return held


def _rebuilt(
    data: Dataset,
    teacher: Teacher,
    recipes: Sequence[Recipe | GridRecipe],
    random: np.random.Generator,
    *,
    seed: int,
    workers: Workers,
) -> tuple[KernelModel, list[KernelModel | IntegerModel]]:
    """The reference, and a model for each recipe, from a fold's training rows."""
    ends = np.array(training_range(data.observed(random).X))
    svms = teacher.in_fold(data, random, workers)
    reference = svms[0]
    examples = examples_from(teacher, reference, data, random)
    to_shrink = [recipe for recipe in recipes if isinstance(recipe, Recipe)]
    shrunk = Shrinker(examples, seed, workers).replay(to_shrink)

    def model_for(recipe: Recipe | GridRecipe) -> KernelModel | IntegerModel:
        if isinstance(recipe, Recipe):
            return lower_strongest(shrunk[recipe].model, ends)
        svm = svms[recipe.number]
        return lower(svm, recipe.widths, ends) if recipe.widths else svm

    return reference, [model_for(recipe) for recipe in recipes]
