"""An Arduino library: the C files, a manifest and an example sketch."""

from __future__ import annotations

from slimsvm.arrays import Floats
from slimsvm.model.integer_model import IntegerModel
from slimsvm.targets.c.writer import c_files, render
from slimsvm.targets.probes import rows_in_range, spread_rows


def arduino_files(model: IntegerModel, name: str, X: Floats | None = None) -> dict[str, str]:
    """By path within the library's folder."""
    row = spread_rows(model, rows_in_range(model, 1) if X is None else X, 1)[0]
    readings = [f"{value:#.7g}f" if abs(value) < 1e38 else "NAN" for value in row]
    return {
        "library.properties": render("library.properties.jinja", model, name),
        "examples/Classify/Classify.ino": render("sketch.ino.jinja", model, name, row=readings),
        **{f"src/{file}": text for file, text in c_files(model, name, X).items()},
    }
