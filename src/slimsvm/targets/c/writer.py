"""The header, the source and the self-test, from the fragments that a model's parts name."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import TextWrapper
from typing import TYPE_CHECKING

import numpy as np
from jinja2.environment import TemplateModule

from slimsvm.model.c_arrays import CArray, CRecords
from slimsvm.model.encoder import (
    EXPONENT_BIAS,
    MOST_EXACT,
    WHOLE_EXPONENT,
    ordered_bits,
)
from slimsvm.model.flags import Flag
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.novelty import MOST_NOVELTY, NOVELTY_THRESHOLD, NoveltyScale
from slimsvm.model.odds import POINT_BITS
from slimsvm.model.part import Part
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.targets.c.selftest_rows import selftest_rows
from slimsvm.targets.names import c_string, check_name, comment_text, identifiers
from slimsvm.targets.templates import code_templates

if TYPE_CHECKING:
    from slimsvm.model.front.front_end import FrontEnd

_LINE_WIDTH = 96
"""Of a table's line, after its indentation."""
_LAST_TABLES = "offsets", "bias", "octave"
"""These small tables end the source's data, in this order. The others come part by part."""


def _initialiser(values: Ints, form: str = "{}") -> str:
    """An initialiser's body, with each row of `values` starting a line. A column is one row."""
    is_column = values.shape[-1] == 1
    rows = np.atleast_2d(values.T if is_column else values).tolist()
    widest = max(len(form.format(end)) for end in (values.min(), values.max()))
    per_line = _LINE_WIDTH // (widest + len(", "))
    lines = (row[at : at + per_line] for row in rows for at in range(0, len(row), per_line))
    return "\n".join(f"    {', '.join(map(form.format, line))}," for line in lines)


def _record_lines(records: CRecords) -> str:
    """The initialiser's body for a table of structs that hold arrays. Each starts a line."""

    def member_text(member: CArray, at: int) -> str:
        own = member.values[at]
        if not own.ndim:
            return str(own)
        form = f"0x{{:0{2 * member.type.bytes}X}}" if member.name in records.always else "{}"
        return f"{{ {', '.join(map(form.format, own.tolist()))} }}"

    structs = (
        f"{{ {', '.join(member_text(member, at) for member in records.members)} }},"
        for at in range(len(records))
    )
    wrapper = TextWrapper(_LINE_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return "\n".join(map(wrapper.fill, structs))


_TEMPLATES = code_templates(
    "slimsvm.targets.c",
    {
        "rows": _initialiser,
        "record_lines": _record_lines,
        "c_string": c_string,
        "comment": comment_text,
    },
    Flag=Flag,
    EXPONENT_BIAS=EXPONENT_BIAS,
    MOST_EXACT=MOST_EXACT,
    MOST_NOVELTY=MOST_NOVELTY,
    NOVELTY_THRESHOLD=NOVELTY_THRESHOLD,
    POINT_BITS=POINT_BITS,
    WHOLE_EXPONENT=WHOLE_EXPONENT,
)


def _prefixes(name: str) -> dict[str, str]:
    return {"name": name, "NAME": name.upper()}


def render(template: str, model: IntegerModel, name: str, **values: object) -> str:
    """The text of a file in templates/, which sees `model`, `name`, `NAME` and the `values`.

    For a model of recordings, a file of the same name in templates/front/ comes first.
    """
    choices = [f"front/{template}", template] if model.front_end else [template]
    return _TEMPLATES.select_template(choices).render(model=model, **_prefixes(name), **values)


def _tables(parts: Sequence[Part]) -> list[CArray]:
    """Every part's tables, in the order of the source."""
    tables = [table for part in parts for table in part.fragment.tables]
    places = {name: place for place, name in enumerate(_LAST_TABLES)}
    return sorted(tables, key=lambda table: places.get(table.name, -1))


def _part_values(model: IntegerModel, name: str, front_end: FrontEnd | None) -> dict[str, object]:
    """What the frame sees of a model's parts, or of its guard's."""
    count = f"{name.upper()}_{'OWN' if model.guard else 'USED'}_FEATURES"

    point = _TEMPLATES.get_template(model.kernel.point_template).make_module(
        {"part": model.kernel, "decides_rarely": front_end is not None}
    )

    def macros(part: Part) -> TemplateModule:
        """model.c.jinja says which it must have."""
        tables = {table.name: table for table in part.fragment.tables}
        known = {"part": part, "tables": tables, "USED": count, "point": point, **_prefixes(name)}
        return _TEMPLATES.get_template(part.fragment.template).make_module(known)

    used = model.encoder.features
    features = model.schema.features
    names = [*map(comment_text, features)] if front_end else identifiers(features)
    calibration = model.calibration
    values = {
        "USED": count,
        "encoder": macros(model.encoder),
        "projection": macros(model.projection),
        "point": point,
        "kernel": macros(model.kernel),
        "head": macros(model.head),
        "confidence": calibration and macros(calibration),
        "scale": NoveltyScale.of(model) if model.source.one_class else None,
        "tables": _tables([*model.parts, calibration] if calibration else model.parts),
        "last_table": _LAST_TABLES[-1],
        "used": used,
        "used_names": [names[feature] for feature in used],
    }
    if front_end:
        values["directly"] = _scales_directly(model, front_end)
        values["has_large_features"] = front_end.largest_features[used].max() > MOST_EXACT
    return values


def _scales_directly(model: IntegerModel, front_end: FrontEnd) -> bool:
    return model.encoder.scales_directly(front_end.largest_features[model.encoder.features])


def _guard_source(model: IntegerModel, name: str) -> str:
    """The guard's tables and functions; no text if there is none."""
    if model.guard is None:
        return ""
    prefix = f"{name}_guard"
    values = _part_values(model.guard, prefix, model.front_end)
    in_front = model.front_end is not None
    return render("guard.c.jinja", model.guard, prefix, owner=name, in_front=in_front, **values)


def _front_values(model: IntegerModel, front_end: FrontEnd, name: str) -> dict[str, object]:
    """What the templates in front/ see beside the rest."""
    from slimsvm.model.front.features import LOG_BITS
    from slimsvm.model.front.program import Program
    from slimsvm.model.front.sampler import MANTISSA_BITS
    from slimsvm.model.front.signals import RESONANCE_BITS

    program = Program(front_end)
    descriptions = [comment_text(feature) for feature in model.schema.features]
    values = {
        "LOG_BITS": LOG_BITS,
        "MANTISSA_BITS": MANTISSA_BITS,
        "RESONANCE_BITS": RESONANCE_BITS,
        "front": front_end,
        "program": program,
        "plan": program.schedule,
        "channel_names": identifiers(front_end.channels),
        "descriptions": descriptions,
        "needs_int_bits": not all(
            _scales_directly(each, front_end) for each in (model, model.guard) if each
        ),
    }
    template = _TEMPLATES.get_template(program.schedule.template)
    return values | {"schedule": template.make_module(values | _prefixes(name))}


def c_sources(
    model: IntegerModel, name: str = "model", header: str | None = None, origin: Sequence[str] = ()
) -> dict[str, str]:
    """The text of the header and of NAME.c, by file name.

    Parameters
    ----------
    model : What the C computes.
    name : The prefix of every identifier.
    header : The header's file name, by default NAME.h.
    origin : Lines for the header's first comment, with users' text escaped already.
    """
    check_name(name)
    header = header or f"{name}.h"
    training_range = np.column_stack([model.training_low, model.training_high])
    values = _part_values(model, name, model.front_end) | {
        "header": header,
        "origin": origin,
        "owner": name,
        "guard_source": _guard_source(model, name),
        "feature_names": identifiers(model.schema.features),
        "class_names": identifiers(model.schema.labels),
        "ranges": ordered_bits(training_range[model.encoder.features]),
    }
    if model.front_end:
        values |= _front_values(model, model.front_end, name)
    return {
        header: render("model.h.jinja", model, name, **values),
        f"{name}.c": render("model.c.jinja", model, name, **values),
    }


def c_files(
    model: IntegerModel,
    name: str = "model",
    X: Floats | None = None,
    header: str | None = None,
    origin: Sequence[str] = (),
) -> dict[str, str]:
    """As `c_sources`, with NAME_selftest.c.

    The self-test holds some of the rows X [row, feature] if they are given, else made-up ones.
    That of a model of recordings makes up its own streams.
    """
    header = header or f"{name}.h"
    if model.front_end:
        from slimsvm.targets.c.selftest_streams import selftest_values

        values = selftest_values(model, model.front_end)
    else:
        values = selftest_rows(model, X)
    selftest = render("selftest.c.jinja", model, name, header=header, **values)
    return c_sources(model, name, header, origin) | {f"{name}_selftest.c": selftest}
