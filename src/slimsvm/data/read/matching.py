"""Finding a model's features, and its label and group, among a later file's columns."""

from __future__ import annotations

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.columns import find_column
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.data.schema import Further, Schema
from slimsvm.errors import InputError

_Match = tuple[list[str], dict[str, str]]
"""The table's columns for the features, and its column for each training column that it has."""


def _by_index(table: Table, schema: Schema) -> _Match:
    features = list(schema.features)
    first = 0 if features[0] == "f0" else 1
    indexed = [f"f{first + at}" for at in range(len(features))]
    if not schema.named and all(name[0] == "f" and name[1:].isdecimal() for name in features):
        indexed = features  # some may have been left out
    if schema.further is Further.USED:
        return indexed + [name for name in table.names[:-1] if name not in {*indexed}], {}
    if "f0" in table.names and "f0" not in (*indexed, *schema.columns):
        raise InputError(f"the indices of {table.path} start at 0, but the model's start at 1")
    return indexed, {}


def _by_name(table: Table, schema: Schema) -> _Match:
    def folded(name: str) -> str:
        return name.strip().casefold()

    loosely, exactly = {folded(name): name for name in table.names}, set(table.names)
    unambiguous = len(loosely) == len(exactly) and len({*map(folded, schema.features)}) == len(
        schema.features
    )
    places = {
        name: name if name in exactly else loosely[folded(name)]
        for name in (*schema.features, schema.label_column)
        if name in exactly or (unambiguous and folded(name) in loosely)
    }
    if missing := [name for name in schema.features if name not in places]:
        raise InputError(f"{table.path} has no column {missing[0]!r}, which the model reads")
    return [places[name] for name in schema.features], places


def _by_position(table: Table, schema: Schema, options: ColumnOptions) -> _Match:
    features, names = schema.features, table.names
    given: list[tuple[str, str | None]] = [("--ignore", name) for name in options.ignore]
    given += [("--label", options.label), ("--group", options.group)]
    dropped = {find_column(table, name, option) for option, name in given if name}
    dropped |= {name for name in names if table.named and name.lower() in LABEL_NAMES}
    rest = [name for name in names if name not in dropped]
    unlabelled = [name for name in schema.columns if name != schema.label_column]
    for own, layout in ((rest, features), (names, schema.columns), (names, unlabelled)):
        if len(own) == len(layout):
            places = dict(zip(layout, own, strict=True))
            return [places[name] for name in features], places
    if len(rest) == len(features) + 1 and not dropped:
        return rest[:-1], {}
    if schema.further is not Further.REFUSED and len(rest) > len(features):
        return rest if dropped else rest[:-1], {}
    raise InputError(
        f"{table.path} has {len(names)} columns, but the model reads {len(features)} features: "
        "name the others with --ignore or --label"
    )


def match_columns(table: Table, schema: Schema, options: ColumnOptions) -> _Match:
    if table.sparse:
        return _by_index(table, schema)
    if table.named and schema.named:
        return _by_name(table, schema)
    return _by_position(table, schema, options)
