"""The contract of a stage of the core: a module that takes one stream and gives another."""

from __future__ import annotations

from dataclasses import dataclass, field

from slimsvm.targets.verilog.arithmetic import Unit
from slimsvm.targets.verilog.span import Span
from slimsvm.targets.verilog.tables import Table


@dataclass(frozen=True)
class Stream:
    """A beat of `width` values passes when valid and ready are both high."""

    name: str
    """What one value is."""
    span: Span
    width: int = 1

    @property
    def type(self) -> str:
        """Of a whole beat, whose first value is lowest."""
        return self.span.type if self.width == 1 else f"[{self.width * self.span.bits - 1}:0]"


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """What the core and the stage's own template know of it.

    Parameters
    ----------
    name : Of its instance, and the end of its module's.
    about : One sentence on what it computes.
    template : Its module, in templates/.
    source, output : The streams that it takes and gives.
    cycles : From a row's last beat in to its last beat out, when nothing stalls.
    units, tables : The modules that it uses, by the names that its template has for them.
    values : Whatever else its template needs, which sees each under its own name.
    """

    name: str
    about: str
    template: str
    source: Stream
    output: Stream
    cycles: int
    units: dict[str, Unit] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    values: dict[str, object] = field(default_factory=dict)
