"""Writing a model's code into any folder."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.errors import InputError
from slimsvm.lower.units import check_units
from slimsvm.lower.whole import to_integer
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.files import write_files
from slimsvm.targets.c.arduino import arduino_files
from slimsvm.targets.c.writer import c_files
from slimsvm.targets.names import check_name
from slimsvm.targets.ownership import check_own
from slimsvm.targets.verilog.writer import Written, verilog_files, write_core


@dataclass(frozen=True)
class Export:
    files: list[Path]
    model: IntegerModel
    """What the code computes."""
    core: Written | None
    lowered: bool
    """Whether a real-valued model was given."""
    rows: int
    differing_rows: int | None
    """Of the rows given, those whose label that model gives otherwise."""

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "files": [*map(str, self.files)],
            "hash": f"{self.model.hash:08X}",
        }
        if self.core:
            summary |= {
                "lanes": self.core.lanes,
                "cycles": self.core.latency,
                "interval": self.core.interval,
            }
        if not self.lowered:
            return summary
        encoder = self.model.encoder
        names = (self.model.schema.features[at] for at in encoder.features)
        return summary | {
            "input_range": dict(zip(names, encoder.span.T.tolist(), strict=True)),
            "range_from": "the data and the model"
            if self.rows
            else "the model's vectors and scaler",
            "rows": self.rows,
            "differing_rows": self.differing_rows,
        }


def export(
    model: KernelModel | IntegerModel,
    folder: str | os.PathLike[str],
    to: str = "c",
    name: str = "model",
    X: ArrayLike | None = None,
    lanes: int | None = None,
) -> Export:
    """`to` is "c", "arduino" or "verilog". X holds real rows, which go into the self-test.

    A real-valued model keeps every vector, and takes its input range from X if that is given. Its
    integer form is written too, as NAME_integer.json. Only files that slimsvm wrote are replaced.
    """
    check_name(name)
    if to not in ("c", "arduino", "verilog"):
        raise InputError(f"cannot export to {to!r}: use c, arduino or verilog")
    if lanes is not None and to != "verilog":
        raise InputError("--lanes applies to Verilog alone")
    if X is not None:
        check_units(model, X)
    integer = to_integer(model, X)
    rows = None if X is None else integer.rows(X)
    core = write_core(integer, name, lanes) if to == "verilog" else None
    if core:
        files = verilog_files(integer, name, core, rows)
    else:
        files = (c_files if to == "c" else arduino_files)(integer, name, rows)
    differing = None
    if integer is not model:
        files[f"{name}_integer.json"] = integer.to_json()
        if rows is not None:
            differing = int(
                np.sum(integer.class_indices(rows, None) != model.class_indices(rows, None))
            )
    check_own(Path(folder), files)
    return Export(
        write_files(Path(folder), files),
        integer,
        core,
        integer is not model,
        0 if rows is None else len(rows),
        differing,
    )
