"""Finding a model's features among a later file's columns: by index, by name or by position."""

from __future__ import annotations

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.positions import TrainingRange, match_by_position
from slimsvm.data.read.table import Table, twin_name
from slimsvm.data.schema import Further, Schema
from slimsvm.errors import InputError
from slimsvm.limits import MOST_FEATURES


def _by_index(table: Table, schema: Schema) -> list[str]:
    """A LIBSVM file's columns are named f1, f2, ... by index, and it need not mention them all."""
    features = list(schema.features)
    if schema.named or not all(name[0] == "f" and name[1:].isdecimal() for name in features):
        first = 0 if features[0] == "f0" else 1
        features = [f"f{first + at}" for at in range(len(features))]
    if schema.further is Further.USED:
        taken = set(features)
        return features + [name for name in table.names[:-1] if name not in taken]
    if "f0" in table.names and "f0" not in (*features, *schema.columns):
        raise InputError(f"the indices of {table.path} start at 0, but the model's start at 1")
    return features


def _folded(name: str) -> str:
    return name.strip().casefold()


def _by_name(table: Table, schema: Schema) -> dict[str, str]:
    """Letter case counts only where it tells two columns apart."""
    exact = set(table.names)
    loose = {_folded(name): name for name in table.names}
    if len(loose) < len(exact) or len({*map(_folded, schema.features)}) < len(schema.features):
        loose = {}
    places = {}
    for name in (*schema.features, schema.label_column):
        if name in exact:
            places[name] = name
        elif _folded(name) in loose:
            places[name] = loose[_folded(name)]

    trained = {_folded(name) for name in (*schema.features, *schema.columns)}
    for name in schema.features:
        if name not in places:
            raise InputError(f"{table.path} has no column {name!r}, which the model reads")
        twin = twin_name(places[name], 2)
        if twin in exact and _folded(twin) not in trained:
            raise InputError(
                f"{table.path} has two columns named {name!r}, and the model reads one: "
                "rename the other"
            )
    return places


def match_columns(
    table: Table,
    schema: Schema,
    options: ColumnOptions,
    *,
    training_range: TrainingRange | None = None,
    labelled: bool = False,
) -> tuple[list[str], dict[str, str]]:
    """The table's columns for the features, and its column for each training column that it has.

    Without names to go by, several layouts may fit. `training_range` helps to tell them apart,
    as does `labelled`, which says that the file must have a label.
    """
    places: dict[str, str] = {}
    if table.sparse:
        features = _by_index(table, schema)
    elif table.named and schema.named:
        places = _by_name(table, schema)
        features = [places[name] for name in schema.features]
    else:
        features, places = match_by_position(
            table, schema, options, training_range=training_range, labelled=labelled
        )
    if len(features) > MOST_FEATURES:
        raise InputError(f"{table.path} has over {MOST_FEATURES:,} features, which is the limit")
    return features, places
