"""Choosing among the candidates, by their losses and costs alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from slimsvm.designer.candidates import Kind
from slimsvm.designer.cost import Cost
from slimsvm.designer.request import DEFAULT_MAX_LOSS, Request
from slimsvm.errors import BudgetError, option
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.parallel import Workers

Misses = dict[str, float]
"""What a candidate misses, in words, and by what factor."""

LOSS_PER_HALVING, MOST_DEFAULT_LOSS = 0.15, 0.8
"""In points. Past the default loss, each halving of size may lose the first, up to the second."""

_FAR_MISS, _FARTHEST_MISS = 50.0, 100.0
"""The factors for a veto and for not fitting, so that any ordinary miss counts as nearer."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A finished model, with what the choice goes by."""

    model: IntegerModel
    kind: Kind
    cost: Cost
    counted_loss: float
    """Points by which it fell short of the reference in validation."""
    loss: float
    """The estimate of its true loss, which does not chase that count's noise."""
    veto: str | None
    """Why it is never chosen, whatever its loss."""


def choose(candidates: Sequence[Candidate], request: Request, workers: Workers) -> Candidate:
    """The smallest within the allowed loss, or under budgets the one of least loss.

    Linking and simulating are slow, so they are done only for candidates that could still win.
    Raises BudgetError, with the nearest miss, if none will do.
    """
    if request.max_loss is None and not request.budgets:
        return _by_default(candidates, request, workers)
    hopeful = [each for each in candidates if not _plain_misses(each, request)]
    if request.flash:
        hopeful = [each for each in hopeful if each.cost.table_bytes <= request.flash]
    elif hopeful and not request.budgets:
        least = min(hopeful, key=lambda each: each.cost.table_bytes).cost.size
        hopeful = [each for each in hopeful if each.cost.table_bytes <= least]
    ranked = by_size(hopeful, workers)
    if request.budgets:
        ranked.sort(key=lambda each: each.loss)
    for candidate in ranked:
        if not _flash_misses(candidate, request) and not _simulated_misses(candidate, request):
            return candidate
    raise nearest_miss(by_size(candidates, workers), request)


def _by_default(candidates: Sequence[Candidate], request: Request, workers: Workers) -> Candidate:
    """The smallest within the default loss, unless the last tenths of a point cost too much.

    Near the threshold, losses are often level over a wide range of sizes. Without this, luck would
    choose among those, and if all just missed, a whole SVM would be left.
    """
    chosen = choose(candidates, replace(request, max_loss=DEFAULT_MAX_LOSS), workers)
    near_misses = [
        each
        for each in candidates
        if each.cost.table_bytes < chosen.cost.table_bytes
        and not _plain_misses(each, replace(request, max_loss=MOST_DEFAULT_LOSS))
    ]

    def doublings(candidate: Candidate) -> float:
        excess = max(candidate.loss - DEFAULT_MAX_LOSS, 0)
        return math.log2(candidate.cost.size) + excess / LOSS_PER_HALVING

    return min([chosen, *by_size(near_misses, workers)], key=doublings)


def by_size(candidates: Sequence[Candidate], workers: Workers) -> list[Candidate]:
    """From the smallest, once all have been measured."""
    workers.map(lambda each: each.cost.size, candidates, "Measuring flash")
    return sorted(candidates, key=lambda each: each.cost.size)


def _plain_misses(candidate: Candidate, request: Request) -> Misses:
    misses: Misses = {}
    vectors = len(candidate.model.vectors)
    allowed = request.allowed_loss
    if not candidate.cost.fits:
        misses[f"does not fit on the {request.target}"] = _FARTHEST_MISS
    if request.max_vectors and vectors > request.max_vectors:
        misses[f"has {vectors} vectors"] = vectors / request.max_vectors
    if allowed is not None and candidate.loss > allowed:
        misses[f"loses {candidate.loss:.2f} points"] = (candidate.loss + 1) / (allowed + 1)
    if candidate.veto:
        misses[candidate.veto] = _FAR_MISS
    return misses


def _flash_misses(candidate: Candidate, request: Request) -> Misses:
    size = candidate.cost.size
    if request.flash and size > request.flash:
        return {f"takes {size:,} bytes of flash": size / request.flash}
    return {}


def _simulated_misses(candidate: Candidate, request: Request) -> Misses:
    if not (request.max_instructions or request.ram) or not candidate.cost.fits:
        return {}
    misses: Misses = {}
    count, ram = candidate.cost.measurement.instructions, candidate.cost.measurement.ram_bytes
    if request.max_instructions and count > request.max_instructions:
        misses[f"takes {count:,} instructions"] = count / request.max_instructions
    if request.ram and ram > request.ram:
        misses[f"takes {ram:,} bytes of RAM"] = ram / request.ram
    return misses


def budget_misses(candidate: Candidate, request: Request) -> Misses:
    """All that the candidate misses. Only a budget that needs the simulator runs it."""
    kinds = _flash_misses, _plain_misses, _simulated_misses
    return {words: by for misses in kinds for words, by in misses(candidate, request).items()}


def nearest_miss(candidates: Sequence[Candidate], request: Request) -> BudgetError:
    """The error for candidates that all miss something."""
    nearest = min(candidates, key=lambda each: max(budget_misses(each, request).values()))
    asked = [option(name, value) for name, value in request.budgets.items()]
    if request.allowed_loss is not None:
        asked.append(option("max_loss", request.allowed_loss))
    measured = "flash" if nearest.cost.flash_bytes else "tables"
    return BudgetError(
        f"no model meets {' and '.join(asked)} on the {request.target}. The nearest miss "
        f"(vectors: {len(nearest.model.vectors)}, {nearest.cost.size:,} bytes of {measured}, "
        f"loss {nearest.loss:.1f} points) {' and '.join(budget_misses(nearest, request))}"
    )
