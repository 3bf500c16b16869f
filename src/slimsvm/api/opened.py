"""A model, with what its design's folder says of it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from slimsvm.api.inputs import Model, PathLike, as_model
from slimsvm.api.saved import SavedCandidate, SavedDesign
from slimsvm.errors import InputError, option


@dataclass(frozen=True, eq=False)
class Opened:
    """A model that is about to be exported or evaluated."""

    model: Model
    design: SavedDesign | None = None
    candidate: int | None = None
    """Its position among the design's, if it was asked for by that."""

    @classmethod
    def of(
        cls,
        source: PathLike | Model | Opened,
        candidate: int | None = None,
        scale_file: PathLike | None = None,
    ) -> Opened:
        """From a model, its file, or a design's folder, which can also give a `candidate`."""
        if isinstance(source, Opened):
            return source
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        if candidate is not None and (path is None or path.is_file()):
            raise InputError(
                f"{option('candidate')} picks one of a design's candidates, so give the folder "
                "that the design wrote, in place of a model"
            )
        model = as_model(source, scale_file)
        if path is None:
            return cls(model)
        if candidate is None:
            return cls(model, SavedDesign.of_model(path, model))
        design = SavedDesign.read(path)
        return cls(design.candidate(candidate), design, candidate)

    @property
    def name(self) -> str:
        """The design's, or else the default."""
        return self.design.name if self.design else "model"

    @property
    def passed_over(self) -> SavedCandidate | None:
        """Its figures, if it is a candidate that the design did not choose."""
        if self.design is None or self.candidate is None:
            return None
        figures = self.design.candidates[self.candidate]
        return None if figures.chosen else figures

    @property
    def origin(self) -> list[str]:
        """The lines of its header that say where it came from, if that is known."""
        if self.design is None or self.design.provenance is None:
            return []
        lines = self.design.provenance.comment_lines()
        if self.passed_over:
            lines.append(f"This is candidate {self.candidate} of that design, and not its choice.")
        return lines
