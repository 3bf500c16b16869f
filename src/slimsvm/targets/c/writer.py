"""The header, the source and the self-test."""

from __future__ import annotations

import numpy as np

from slimsvm.arrays import Floats, Ints
from slimsvm.model import fraction
from slimsvm.model.encoder import float_bits, ordered_bits, shift_range
from slimsvm.model.integer_model import Flag, IntegerModel
from slimsvm.targets.c.layout import Array, CType, Layout
from slimsvm.targets.names import c_string, check_name, identifiers
from slimsvm.targets.probes import extreme_rows, rows_in_range, spread_rows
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
    {"rows": _rows, "c_string": c_string},
    zip=zip,
    Flag=Flag,
    holding=CType.holding,
    fraction=fraction,
)


def render(template: str, model: IntegerModel, name: str, **values: object) -> str:
    names = {"name": check_name(name), "NAME": name.upper()}
    return _TEMPLATES.get_template(template).render(model=model, **names, **values)


def c_sources(model: IntegerModel, name: str = "model") -> dict[str, str]:
    """The text of NAME.h and NAME.c, by file name."""
    used = model.encoder.features
    values = {
        "layout": Layout(model),
        "feature_names": identifiers(model.schema.features),
        "class_names": identifiers(model.schema.labels),
        "shifts": shift_range(model.encoder.gain_bits),
        "used": Array(used),
        "ranges": ordered_bits(np.column_stack([model.training_low, model.training_high])[used]),
    }
    return {f"{name}.{end}": render(f"model.{end}.jinja", model, name, **values) for end in "hc"}


def c_files(model: IntegerModel, name: str = "model", X: Floats | None = None) -> dict[str, str]:
    """With the self-test, which holds some of the rows X if they are given."""
    row_bytes = 4 * (len(model.schema.features) + model.rule.score_count)
    count = int(np.clip(SELFTEST_BYTES // row_bytes, 6, 40))
    ordinary = spread_rows(model, rows_in_range(model, 200) if X is None else X, count // 2)
    extremes = extreme_rows(model, ordinary, count // 4)
    # Mixed rows first, then NaN, the infinities, ...: a short test keeps the telling ones.
    rows = np.vstack([ordinary, np.roll(extremes, count // 4, axis=0)])[:count]
    selftest = render(
        "selftest.c.jinja",
        model,
        name,
        real=X is not None,
        ordinary=len(ordinary),
        bits=float_bits(rows),
        scores=model.score_batch(rows),
        answers=np.column_stack([model.class_indices(rows), model.flags(rows)]),
    )
    return c_sources(model, name) | {f"{name}_selftest.c": selftest}
