"""What the user may say about a data file. Light to import, since the command line lists it."""

from __future__ import annotations

import math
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
    anomaly: bool = False
    """The data is for a one-class model, so it needs no label, and may have only one."""
    normal: Sequence[str] = ()
    """The labels of normal data. The others serve only to test on."""
    new_labels: bool = False
    """In data for a model, a label that the model lacks is a further class, and no fault."""

    def __post_init__(self) -> None:
        for name in ("rate", "channels"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{option(name)} must be a positive number, not {value}")
        if self.independent and (self.ordered or self.group):
            other = option("ordered" if self.ordered else "group")
            raise InputError(
                f"{option('independent')} splits rows at random, so {other} cannot go with it"
            )
        if self.normal and not self.anomaly:
            raise InputError(
                f"{option('normal')} names the normal labels for {option('anomaly', True)}: "
                "give that too"
            )

    def refuse_those_about_files(self) -> None:
        """Raise InputError if an option is given that means nothing for data in memory."""
        for name, value in vars(self).items():
            if value and name not in ("ordered", "independent", "anomaly", "normal"):
                raise InputError(f"{option(name)} describes a file, and cannot apply to arrays")
