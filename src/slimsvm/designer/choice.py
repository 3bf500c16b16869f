"""Choosing among the candidates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from slimsvm.designer.candidates import Kind
from slimsvm.designer.request import DEFAULT_MAX_LOSS, Request
from slimsvm.errors import BudgetError
from slimsvm.model.integer_model import IntegerModel


@dataclass(frozen=True, eq=False)
class Candidate:
    model: IntegerModel
    kind: Kind
    table_bytes: int
    flash_bytes: int | None
    """Measured on the target; None without its tools, or if the model does not fit on it."""
    fits: bool
    counted_loss: float
    """Points of validated accuracy below the reference's."""
    loss: float
    """The same, steadied."""
    lost_classes: tuple[int, ...]

    @property
    def size(self) -> int:
        return self.flash_bytes or self.table_bytes


def choose(
    candidates: Sequence[Candidate], request: Request, instructions: Callable[[Candidate], int]
) -> Candidate:
    """Counting instructions is slow, so it is asked for only when all else holds."""
    allowed = request.max_loss
    if allowed is None and not request.budgets:
        allowed = DEFAULT_MAX_LOSS

    def excesses(candidate: Candidate, thorough: bool) -> dict[str, float]:
        """What the candidate misses, and by what factor."""
        found: dict[str, float] = {}
        if not candidate.fits:
            found[f"does not fit on the {request.target}"] = 100.0
        if request.flash and candidate.size > request.flash:
            found[f"takes {candidate.size:,} bytes of flash"] = candidate.size / request.flash
        if request.max_vectors and (count := len(candidate.model.vectors)) > request.max_vectors:
            found[f"has {count} vectors"] = count / request.max_vectors
        if allowed is not None and candidate.loss > allowed:
            found[f"loses {candidate.loss:.2f} points"] = (candidate.loss + 1) / (allowed + 1)
        if candidate.lost_classes:
            label = candidate.model.schema.labels[candidate.lost_classes[0]]
            found[f"gives up rows of class {label!r}"] = 50.0
        if request.max_instructions and candidate.fits and (thorough or not found):
            count = instructions(candidate)
            if count > request.max_instructions:
                found[f"takes {count:,} instructions"] = count / request.max_instructions
        return found

    by_size = sorted(candidates, key=lambda candidate: candidate.size)
    ranked = sorted(by_size, key=lambda candidate: candidate.loss) if request.budgets else by_size
    for candidate in ranked:
        if not excesses(candidate, thorough=False):
            return candidate

    nearest = min(by_size, key=lambda c: max(excesses(c, thorough=True).values()))
    asked = [f"{option} {value:,}" for option, value in request.budgets.items()]
    asked += [] if allowed is None else [f"--max-loss {allowed:g}"]
    size = f"{nearest.size:,} bytes of {'flash' if nearest.flash_bytes else 'tables'}"
    raise BudgetError(
        f"no model meets {' and '.join(asked)} on the {request.target}. The nearest miss "
        f"(vectors: {len(nearest.model.vectors)}, {size}, loss {nearest.loss:.1f} points) "
        + " and ".join(excesses(nearest, thorough=True))
    )
