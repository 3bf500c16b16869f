"""The lines of a data file that cannot be read."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

from slimsvm.errors import option

_SHOWN = 5


@dataclass(frozen=True, order=True)
class BadLine:
    """A row that is short or long, or has text among its numbers."""

    line: int
    cause: str
    column: str | None = field(default=None, compare=False)
    """The one with the text."""


@dataclass
class Damage:
    """A tally of the bad lines in one pass over a file."""

    first: list[BadLine] = field(default_factory=list)
    lines: array[int] = field(default_factory=lambda: array("q"))
    """The numbers of all of them."""

    @property
    def count(self) -> int:
        """How many there are."""
        return len(self.lines)

    def add(self, lines: Iterable[BadLine]) -> None:
        """Count those of the next batch."""
        ordered = sorted(lines)
        self.lines.extend(bad.line for bad in ordered)
        self.first = (self.first + ordered)[:_SHOWN]

    def message(self, place: str, offer_skipping: bool) -> str:
        """Why the file is refused. `place` names the first bad line."""
        first = self.first[0]
        if self.count == 1:
            advice = "It is the only bad line: correct it"
        else:
            advice = f"It is the first of {self.count:,} bad lines: correct them"
        if first.column is not None:
            advice += f", or drop the column with {option('ignore')}"
        if offer_skipping:
            advice += f", or give {option('skip_bad_lines', True)}"
        return f"{place}: {first.cause}. {advice}"

    def notes(self, unit: str) -> list[str]:
        """What was skipped. `unit` is what the numbers count, such as lines."""
        if not self.count:
            return []
        numbers = ", ".join(str(bad.line) for bad in self.first)
        more = ", ..." if self.count > len(self.first) else ""
        return [f"Bad lines left out: {self.count:,} ({unit} {numbers}{more})."]
