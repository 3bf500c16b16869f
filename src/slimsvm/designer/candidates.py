"""Building the candidates on all training rows."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import sample
from slimsvm.designer.request import Request
from slimsvm.designer.teacher import Given, Teacher, examples_from
from slimsvm.lower.narrowest import GENEROUS, blends, narrowest_widths
from slimsvm.lower.rounding import has_table_form, lower, training_range
from slimsvm.lower.strongest import lower_strongest
from slimsvm.lower.whole import to_integer
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.widths import Widths
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers
from slimsvm.shrink.chain import Recipe, Shrinker, Shrunk, efficient
from slimsvm.shrink.expense import Expense

RANGE_ROWS = 5000
CHANGED_ANSWERS = 0.004
"""The share of its answers that narrowing may change in an SVM from the grid."""


class Kind(StrEnum):
    """How a candidate was made."""

    SHRUNK = "shrunk"
    PROJECTED = "projected"
    """Shrunk, with a learned projection."""
    GRID = "grid"
    """One of the teacher's SVMs, at the narrowest widths that keep its answers."""
    REFERENCE = "reference"


@dataclass(frozen=True)
class GridRecipe:
    """One of the teacher's SVMs, with all its support vectors."""

    number: int
    widths: Widths | None
    """None for a given model at the widths that `export` takes."""


@dataclass(frozen=True, eq=False)
class Built:
    """A candidate, and the recipe by which a fold makes its like."""

    kind: Kind
    recipe: Recipe | GridRecipe
    model: IntegerModel


def build(training: Dataset, teacher: Teacher, request: Request, workers: Workers) -> list[Built]:
    """The candidates: those of each shrunken kind by rising size, and the reference last."""
    observed = training.observed(np.random.default_rng(request.seed))
    ends = np.array(training_range(observed.X))
    X = sample(observed, RANGE_ROWS, np.random.default_rng(request.seed)).X
    from_grid = _from_grid(teacher, X, ends, workers)
    shrunken = _shrunken(training, teacher, ends, request, workers)
    reference = teacher.svms[0]
    if isinstance(teacher, Given):
        recipe = GridRecipe(0, widths=None)
        whole = to_integer(reference, np.vstack([X, ends]))
    else:
        recipe = GridRecipe(0, GENEROUS)
        whole = lower(reference, GENEROUS, ends)
    return [*shrunken, *from_grid, Built(Kind.REFERENCE, recipe, whole)]


def _from_grid(teacher: Teacher, X: Floats, ends: Floats, workers: Workers) -> list[Built]:
    def narrowed(number: int) -> Built:
        model = teacher.svms[number]
        probes = blends(X, deepcopy(teacher.random))
        widths = narrowest_widths(model, ends, probes, changes=CHANGED_ANSWERS)
        return Built(Kind.GRID, GridRecipe(number, widths), lower(model, widths, ends))

    numbers = [number for number, svm in enumerate(teacher.svms) if has_table_form(svm)]
    return workers.spread(narrowed, numbers)


def _shrunken(
    training: Dataset, teacher: Teacher, ends: Floats, request: Request, workers: Workers
) -> list[Built]:
    random = np.random.default_rng(request.seed)
    examples = examples_from(teacher, teacher.svms[0], training, random, workers.jobs)

    expense = Expense.under(request.flash, request.max_instructions)

    def shrinker() -> Shrinker:
        return Shrinker(examples, request.seed, workers, expense)

    projections = [False, True] if shrinker().may_project else [False]
    chains = workers.spread(
        lambda projected: shrinker().explore(projected, request.max_vectors),
        projections,
        "Shrinking",
    )
    plain = chains[0]
    links = [
        link
        for chain in chains
        for link in chain
        if chain is plain or not any(rival.outdoes(link) for rival in plain)
    ]
    rounded = workers.spread(lambda link: shrinker().roundings(link), links, "Rounding")
    every = [model for models in rounded for model in models]
    # A projection fits its examples more closely whether or not it generalises, so it may join
    # the plain models but never displace them.
    fronts = {
        Kind.SHRUNK: efficient([model for model in every if not _is_projected(model)]),
        Kind.PROJECTED: [model for model in efficient(every) if _is_projected(model)],
    }
    return [
        Built(kind, each.recipe, lower_strongest(each.model, ends))
        for kind, front in fronts.items()
        for each in front
    ]


def _is_projected(model: Shrunk) -> bool:
    return model.recipe.shapes[-1].rank > 0
