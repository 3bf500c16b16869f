"""Reading the folder that a design wrote."""

from __future__ import annotations

import json
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from slimsvm.errors import InputError, option
from slimsvm.model.file import parse
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.report.provenance import Provenance
from slimsvm.runtime.files import read_limited
from slimsvm.runtime.folders import SUMMARY
from slimsvm.targets.names import check_name

CANDIDATES = "candidates.jsonl"
"""Each line is the model file of one of the summary's candidates, in their order."""


@dataclass(frozen=True, kw_only=True)
class SavedCandidate:
    """What the summary says of one."""

    loss: float
    chosen: bool
    keeps_small_classes: bool

    @classmethod
    def of(cls, figures: dict[str, Any]) -> SavedCandidate:
        """From an entry of the summary's `candidates`."""
        return cls(
            loss=float(figures["loss"]),
            chosen=bool(figures["chosen"]),
            keeps_small_classes=bool(figures["keeps_small_classes"]),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedDesign:
    """A design's folder, as its summary describes it."""

    folder: Path
    name: str
    hash: str
    provenance: Provenance | None
    candidates: list[SavedCandidate]

    @classmethod
    def read(cls, folder: Path) -> SavedDesign:
        """Raises InputError if the folder is no design's."""
        lead = f"{folder} is a folder, but not one that a design wrote"
        if not (folder / SUMMARY).is_file():
            raise InputError(f"{lead}: it has no {SUMMARY}")
        content = read_limited(folder / SUMMARY)
        try:
            summary = json.loads(content)
            return cls(
                folder=folder,
                name=check_name(summary["name"]),
                hash=summary["hash"],
                provenance=Provenance.of_summary(summary),
                candidates=[SavedCandidate.of(each) for each in summary["candidates"]],
            )
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{lead}: its {SUMMARY} is damaged, or of another kind") from error

    @classmethod
    def of_model(cls, path: Path, model: KernelModel | IntegerModel) -> SavedDesign | None:
        """The design whose folder is `path` or holds it, if `model` is that design's."""
        try:
            design = cls.read(path if path.is_dir() else path.parent)
        except InputError:
            return None
        is_its_model = isinstance(model, IntegerModel) and f"{model.hash:08X}" == design.hash
        return design if is_its_model else None

    @property
    def model_file(self) -> Path:
        """That of the chosen model."""
        return self.folder / f"{self.name}.json"

    def candidate(self, number: int) -> KernelModel | IntegerModel:
        """The model at that position in the summary's `candidates`."""
        if number not in range(len(self.candidates)):
            raise InputError(
                f"{option('candidate', number)}: the design in {self.folder} has the candidates 0 "
                f"to {len(self.candidates) - 1}"
            )
        path = self.folder / CANDIDATES
        if not path.is_file():
            raise InputError(f"{self.folder} has no {CANDIDATES}: design again, which writes it")
        with path.open("rb") as file:
            line = next(islice(file, int(number), None), b"")
        return parse(line, path)
