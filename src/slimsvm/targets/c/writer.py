"""The header, the source and the self-test."""

from __future__ import annotations

import numpy as np

from slimsvm.model import fraction
from slimsvm.model.encoder import float_bits, ordered_bits, shift_range
from slimsvm.model.integer_model import Flag, IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.targets.c.layout import Array, CType, Layout
from slimsvm.targets.names import c_string, check_name, comment_text, identifiers
from slimsvm.targets.probes import stored_rows
from slimsvm.targets.templates import code_templates

SELFTEST_BYTES = 6000
"""The self-test's tables aim at this size, so that they fit on the board beside the model."""


def _rows(values: Ints, form: str = "{}") -> str:
    """An initialiser's body, with each row of the table starting a line."""
    rows = np.atleast_2d(values.T if values.shape[-1] == 1 else values).tolist()
    step = 96 // (2 + max(len(form.format(end)) for end in (values.min(), values.max())))
    lines = (row[at : at + step] for row in rows for at in range(0, len(row), step))
    return "\n".join(f"    {', '.join(map(form.format, line))}," for line in lines)


_TEMPLATES = code_templates(
    "slimsvm.targets.c",
    {"rows": _rows, "c_string": c_string, "comment": comment_text},
    zip=zip,
    Flag=Flag,
    holding=CType.holding,
    fraction=fraction,
)


def render(template: str, model: IntegerModel, name: str, **values: object) -> str:
    names = {"name": check_name(name), "NAME": name.upper()}
    return _TEMPLATES.get_template(template).render(model=model, **names, **values)


def c_sources(
    model: IntegerModel, name: str = "model", header: str | None = None
) -> dict[str, str]:
    """The text of the header and of NAME.c, by file name. The header's is NAME.h by default."""
    header = header or f"{name}.h"
    used = model.encoder.features
    values = {
        "header": header,
        "layout": Layout(model),
        "feature_names": identifiers(model.schema.features),
        "class_names": identifiers(model.schema.labels),
        "shifts": shift_range(model.encoder.gain_bits),
        "used": Array(used),
        "ranges": ordered_bits(np.column_stack([model.training_low, model.training_high])[used]),
    }
    return {
        header: render("model.h.jinja", model, name, **values),
        f"{name}.c": render("model.c.jinja", model, name, **values),
    }


def c_files(
    model: IntegerModel, name: str = "model", X: Floats | None = None, header: str | None = None
) -> dict[str, str]:
    """With the self-test, which holds some of the rows X if they are given, else made-up ones."""
    header = header or f"{name}.h"
    row_bytes = 4 * (len(model.schema.features) + model.rule.score_count)
    count = int(np.clip(SELFTEST_BYTES // row_bytes, 6, 40))
    rows, ordinary = stored_rows(model, X, count)
    selftest = render(
        "selftest.c.jinja",
        model,
        name,
        header=header,
        real=X is not None,
        ordinary=ordinary,
        bits=float_bits(rows),
        scores=model.score_batch(rows),
        answers=np.column_stack([model.class_indices(rows), model.flags(rows)]),
    )
    return c_sources(model, name, header) | {f"{name}_selftest.c": selftest}
