"""The folder src of a library, which a build system puts on the include path."""

from __future__ import annotations

from collections.abc import Sequence

from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats
from slimsvm.targets.c.writer import c_files, render


def library_header(name: str) -> str:
    """The header's file name, which no core, framework or C library uses."""
    return f"{name}_slimsvm.h"


def library_sources(
    model: IntegerModel, name: str, X: Floats | None, origin: Sequence[str]
) -> dict[str, str]:
    """The text of each file in src, by its path within the library's folder.

    NAME.h leads to the library's header, and to any other header that it would hide.
    The self-test holds some of the rows X [row, feature], else made-up ones.
    `origin` is as for `c_files`.
    """
    header = library_header(name)
    alias = {f"{name}.h": render("alias.h.jinja", model, name, header=header)}
    files = alias | c_files(model, name, X, header, origin)
    return {f"src/{file}": text for file, text in files.items()}
