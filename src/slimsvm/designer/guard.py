"""Giving a classifier the answer "unknown": a one-class model of its training rows beside it.

The classifier's own vectors lie where classes meet, and its features are those that tell them
apart. Neither says where the data ends, so the guard has its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimsvm.designer.choice import Candidate, budget_misses, choose, nearest_miss
from slimsvm.designer.cost import Meter
from slimsvm.designer.covering import Coverer, FeatureOffer
from slimsvm.designer.request import Request
from slimsvm.errors import BudgetError
from slimsvm.novelty.examples import ROWS_PER_CLUSTER, Examples
from slimsvm.novelty.fitting import CoverShape
from slimsvm.runtime.parallel import Workers

FLASH_FACTOR = 2
"""Without a budget, the whole takes at most so many times the classifier's flash."""
LEAST_FLASH, LEAST_FLASH_WITH_FRONT_END = 1280, 2048
"""It may always take so much, since half of a tiny model would be no guard."""
CODE_BYTES = 360
"""Of a guard's own code, at least."""
SPARE_SHARE = 0.1
"""If a first guard leaves more of the flash unused, a larger one is tried."""
VECTORS_PER_FEATURE = 1.4
MOST_VECTORS = 128
ANY_LOSS = 100.0


@dataclass(frozen=True, eq=False)
class Guarded:
    """A classifier with its guard."""

    candidate: Candidate
    """Its model has the guard, and its cost is the whole's."""
    classifier: Candidate
    shape: CoverShape
    offer: FeatureOffer | None


def choose_guarded(
    candidates: Sequence[Candidate], coverer: Coverer, meter: Meter, request: Request
) -> Guarded:
    """The classifier, and the most telling guard that there is room for beside it."""
    assert request.unknown is not None
    classifier = _classifier(candidates, request, coverer.workers)
    if coverer.offer:
        coverer = replace(coverer, offer=coverer.offer.beside(classifier.model.encoder.features))
    size = classifier.cost.size
    least = LEAST_FLASH_WITH_FRONT_END if meter.front_end else LEAST_FLASH
    allowed = request.flash or max(FLASH_FACTOR * size, least)
    code = CODE_BYTES if classifier.cost.flash_bytes else 0
    room = float(allowed - size - code)
    any_loss = replace(request, max_loss=ANY_LOSS)  # the classifier's was settled above
    may_grow = True
    while True:
        shape = _filling(coverer.examples, room)
        (trial,) = coverer.trials([shape])
        guard = coverer.model(shape, trial, request.unknown)
        model = replace(classifier.model, guard=guard)
        whole = replace(classifier, model=model, cost=meter.cost(model))
        misses = budget_misses(whole, any_loss)
        is_smallest = shape.vectors == shape.features == 1
        spare = allowed - whole.cost.size
        if may_grow and not misses and spare > SPARE_SHARE * allowed:
            # A front end's prices count instructions too, so they overstate its flash.
            may_grow = False
            room += spare
            if _filling(coverer.examples, room) != shape:
                continue
        if not misses and (spare >= 0 or is_smallest):
            return Guarded(whole, classifier, shape, coverer.offer)
        if is_smallest:
            raise nearest_miss([whole], request)
        may_grow = False
        room = _less_room(coverer.examples, shape, excess=-spare)


def _classifier(candidates: Sequence[Candidate], request: Request, workers: Workers) -> Candidate:
    """Within half of each budget that the guard must share, or else the smallest that will do."""
    halved = replace(
        request,
        flash=request.flash and max(1, request.flash // 2),
        max_instructions=request.max_instructions and max(1, request.max_instructions // 2),
    )
    try:
        return choose(candidates, halved, workers)
    except BudgetError:
        choose(candidates, request, workers)  # which raises if even the whole budget is too little
        loss = ANY_LOSS if request.max_loss is None else request.max_loss
        unlimited = Request(max_loss=loss, target=request.target)
        return choose(candidates, unlimited, workers)


def _less_room(examples: Examples, shape: CoverShape, *, excess: int) -> float:
    """By the `excess` of flash, or if another budget was missed, by a third."""
    taken = shape.table_bytes(examples)
    return taken - excess if excess > 0 else taken * 2 / 3


def _filling(examples: Examples, room: float) -> CoverShape:
    """The most features that leave enough of the `room`, in bytes, for vectors.

    Made-up rows favour too few features, so this is a rule and no search.
    """
    most = int(np.clip(len(examples.normal) // ROWS_PER_CLUSTER, 1, MOST_VECTORS))
    for features in range(len(examples.input_map.features), 0, -1):
        empty = CoverShape(0, features, terms=1)
        vectors = int((room - empty.table_bytes(examples)) // empty.vector_bytes)
        if vectors >= min(VECTORS_PER_FEATURE * features, most):
            break
    return replace(empty, vectors=int(np.clip(vectors, 1, most)))
