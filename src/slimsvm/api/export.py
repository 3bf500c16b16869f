"""Writing a model's code into any folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.api.inputs import Model, PathLike
from slimsvm.api.opened import Opened
from slimsvm.api.rows import checked_rows
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError, option
from slimsvm.lower.whole import to_integer
from slimsvm.model.integer_model import IntegerModel
from slimsvm.report.lines import core_line, model_line
from slimsvm.report.words import Line
from slimsvm.runtime.files import write_files
from slimsvm.targets.c.arduino import arduino_files
from slimsvm.targets.c.cmake import cmake_files
from slimsvm.targets.c.writer import c_files
from slimsvm.targets.names import check_name
from slimsvm.targets.ownership import check_own
from slimsvm.targets.verilog.writer import Written, verilog_files, write_core

FORMS = "c", "arduino", "cmake", "verilog"
MOST_SHOWN_RANGES = 12
LARGE_BYTES, LARGE_VECTORS = 2048, 30
"""An import with more of both is worth shrinking."""


@dataclass(frozen=True, kw_only=True)
class Export:
    """What `export` wrote."""

    files: list[Path]
    model: IntegerModel
    """What the code computes."""
    source: Opened
    name: str
    core: Written | None
    lowered: bool
    """Whether a real-valued model was given."""
    rows: int
    differing_rows: int | None
    """Of the rows given, those whose label that model gives otherwise."""

    @property
    def input_range(self) -> dict[str, list[float]]:
        """For each feature that is read, the readings outside which it saturates."""
        encoder = self.model.encoder
        names = (self.model.schema.features[at] for at in encoder.features)
        return dict(zip(names, encoder.span.T.tolist(), strict=True))

    @property
    def _range_from(self) -> str:
        return "the data and the model" if self.rows else "the model's vectors and scaler"

    def summary(self) -> dict[str, Any]:
        """What `slimsvm export --json` prints."""
        summary: dict[str, Any] = {
            "files": [str(path) for path in self.files],
            "name": self.name,
            "hash": f"{self.model.hash:08X}",
            "candidate": self.source.candidate,
            "vectors": len(self.model.vectors),
            "table_bytes": self.model.table_bytes,
        }
        if core := self.core:
            summary |= {"lanes": core.lanes, "cycles": core.latency, "interval": core.interval}
        if self.lowered:
            summary |= {
                "input_range": self.input_range,
                "range_from": self._range_from,
                "rows": self.rows,
                "differing_rows": self.differing_rows,
            }
        return summary

    def lines(self) -> list[Line]:
        """What `slimsvm export` prints."""
        lines = [self._model_line(), *self._candidate_lines(), *self._shrinking_lines()]
        if core := self.core:
            lines.append(core_line(core.lanes, core.latency, core.interval))
        if self.lowered:
            lead = f"from {self._range_from}, with headroom. Readings saturate outside:"
            ranges = [f"{name}: {a:.4g} to {b:.4g}" for name, (a, b) in self.input_range.items()]
            lines += [("Range", lead), *((" ", text) for text in ranges[:MOST_SHOWN_RANGES])]
            if (more := len(ranges) - MOST_SHOWN_RANGES) > 0:
                lines.append((" ", f"and {more} more, which the JSON summary lists"))
        if self.differing_rows is not None:
            differing = f"{self.differing_rows:,} of {self.rows:,} rows"
            lines.append(("Checked", f"{differing} get another label in integers"))
        return lines + [("Wrote", str(path)) for path in self.files]

    def _model_line(self) -> Line:
        model = self.model
        return model_line(
            vectors=len(model.vectors),
            vector_bits=model.vector_bits,
            guard_vectors=len(model.guard.vectors) if model.guard else None,
            features=len(model.read_features),
            table_bytes=model.table_bytes,
        )

    def _candidate_lines(self) -> list[Line]:
        number, figures = self.source.candidate, self.source.passed_over
        if number is None:
            return []
        if figures is None:
            return [("Candidate", f"{number}, which the design chose")]
        text = f"{number}, with an expected loss of {figures.loss:.1f} points"
        if not figures.keeps_small_classes:
            text += ". It gives up a small class, or a recall that was asked for"
        return [("Candidate", f"{text}. Only the design's choice was tested")]

    def _shrinking_lines(self) -> list[Line]:
        model = self.model
        is_large = model.table_bytes > LARGE_BYTES and len(model.vectors) > LARGE_VECTORS
        if not (self.lowered and is_large):
            return []
        if model.source.one_class:
            how = f"design one from its normal rows with {option('anomaly', True)}"
        else:
            how = f"design from its training rows with {option('given', 'MODEL', flag='--from')}"
        return [("Shrink", f"every vector is kept. For a much smaller model, {how}")]


def export(
    model: PathLike | Model | Opened,
    folder: PathLike,
    to: str = "c",
    name: str | None = None,
    X: ArrayLike | Recordings | None = None,
    lanes: int | None = None,
    *,
    candidate: int | None = None,
) -> Export:
    """Write a model's code into a folder. Only files that slimsvm wrote are replaced.

    Parameters
    ----------
    model : A model, its file, or the folder of a design. A real-valued one keeps every vector, and
        its integer form is written too, as NAME_integer.json.
    folder : It is made if need be, and may hold other files.
    to : "c", "arduino", "cmake" or "verilog".
    name : Starts every name in the code, and every file name. By default it is the design's, for a
        design's folder or the model file in it, and otherwise "model".
    X : [row, feature] real readings. Some go into the self-test, and a real-valued model takes its
        input range from them. For a model of recordings, `Recordings` or one's [sample, channel],
        whose features go into the Verilog's test bench.
    lanes : For Verilog, the sums that each stage works on at once.
    candidate : For a design's folder: the position, from 0, in its summary's `candidates` of the
        model to take in place of the chosen one. It is saved too, as NAME_candidate_N.json.
    """
    source = Opened.of(model, candidate)
    model = source.model
    name = check_name(source.name if name is None else name)
    if to not in FORMS:
        raise InputError(f"cannot export to {to!r}: use c, arduino, cmake or verilog")
    if lanes is not None and to != "verilog":
        raise InputError(f"{option('lanes')} applies to Verilog alone")
    rows = None if X is None else checked_rows(model, X)
    integer = to_integer(model, rows)
    core = write_core(integer, lanes) if to == "verilog" else None
    if core:
        files = verilog_files(integer, name, core, rows)
    elif to == "arduino":
        files = arduino_files(integer, name, rows, origin=source.origin)
    elif to == "cmake":
        files = cmake_files(integer, name, rows, origin=source.origin)
    else:
        files = c_files(integer, name, rows, origin=source.origin)
    lowered = integer is not model
    differing = None
    if lowered:
        files[f"{name}_integer.json"] = integer.to_json()
    if source.candidate is not None:
        files[f"{name}_candidate_{source.candidate}.json"] = integer.to_json()
    if lowered and rows is not None:
        ours, theirs = (each.class_indices(rows, jobs=None) for each in (integer, model))
        differing = int(np.sum(ours != theirs))
    check_own(Path(folder), files)
    return Export(
        files=write_files(Path(folder), files),
        model=integer,
        source=source,
        name=name,
        core=core,
        lowered=lowered,
        rows=0 if rows is None else len(rows),
        differing_rows=differing,
    )
