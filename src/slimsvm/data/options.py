"""What the user may say about a data file. Light to import, since the command line lists it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from slimsvm.errors import InputError, option


@dataclass(frozen=True)
class ColumnOptions:
    """Each column is given by its name, or by its position from 1."""

    label: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    feature: Sequence[str] = ()
    """Columns to use as features although they look like a group or a counter."""
    ordered: bool = False
    """The rows are a recording, to be split in blocks."""
    independent: bool = False
    """The rows are independent draws, to be split at random."""
    exact_labels: bool = False
    """Every spelling of a label is a class, also NA, or IDLE beside idle."""
    encoding: str | None = None
    """Of a text file, by Python's name for it."""
    skip_bad_lines: bool = False
    """Leave out and count the lines that cannot be read, in place of refusing the file."""
    rate: float | None = None
    """Of recordings, in Hz."""
    channels: int | None = None
    """Each line is one capture, with so many channels interleaved."""

    def __post_init__(self) -> None:
        if self.independent and (self.ordered or self.group):
            other = option("ordered" if self.ordered else "group")
            raise InputError(
                f"{option('independent')} splits rows at random, so {other} cannot go with it"
            )

    def first_about_a_file(self) -> str | None:
        """The name of an option that is given, and that means nothing for rows in memory."""
        given = (name for name, value in vars(self).items() if value)
        return next((name for name in given if name not in ("ordered", "independent")), None)
