"""An Arduino library: the C files, a manifest and an example sketch."""

from __future__ import annotations

from collections.abc import Sequence

from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats
from slimsvm.targets.c.library import library_header, library_sources
from slimsvm.targets.c.writer import render
from slimsvm.targets.names import identifiers
from slimsvm.targets.probes import rows_in_range, spread_rows

_LARGEST_READING = 1e38
"""A float literal holds this."""


def arduino_files(
    model: IntegerModel, name: str, X: Floats | None = None, origin: Sequence[str] = ()
) -> dict[str, str]:
    """The text of each file, by its path within the folder of the library `name`.

    The self-test and the sketch hold some of the rows X [row, feature], else made-up ones. For
    a model of recordings they hold none, and the sketch samples a sensor.

    Arduino finds a library by a header that nothing else supplies, so the sketch includes the
    library's own header, and not NAME.h.
    """
    header = library_header(name)
    if model.front_end:
        names = identifiers(model.front_end.channels)
        values: dict[str, object] = {"front": model.front_end, "channel_names": names}
    else:
        row = spread_rows(model, rows_in_range(model, 1) if X is None else X, 1)[0]
        values = {"row": [f"{x:#.7g}f" if abs(x) < _LARGEST_READING else "NAN" for x in row]}
    sketch = render("sketch.ino.jinja", model, name, header=header, **values)
    return {
        "library.properties": render("library.properties.jinja", model, name, header=header),
        "examples/Classify/Classify.ino": sketch,
        **library_sources(model, name, X, origin),
    }
