"""Parquet as a `Table`."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import LABEL_NAMES, Batch, Request, Table, distinct_names
from slimsvm.errors import InputError


def parquet_table(source: Source, options: ColumnOptions, known: Collection[str]) -> Table:
    """A table of the stored columns.

    pandas stores its index as the last columns. One of those is left out, unless it is `known`,
    has a label's name, or is named by an option.
    """
    from pyarrow import ArrowException, parquet

    with reading(source.path, ArrowException), source.binary() as file:
        opened = parquet.ParquetFile(file)
        schema = opened.schema_arrow
        stored_index = (schema.pandas_metadata or {}).get("index_columns", [])
    given = (options.label, options.group, *options.ignore, *options.feature, *known, *LABEL_NAMES)
    wanted = {name.casefold() for name in given if name}
    left_out = [
        name for name in schema.names if name in stored_index and name.casefold() not in wanted
    ]
    places = [at for at, name in enumerate(schema.names) if name not in left_out]
    names = distinct_names([schema.names[at] for at in places])
    if not names:
        raise InputError(f"{source.path} has no columns")

    def read(request: Request) -> Iterator[Batch]:
        start = 1
        with reading(source.path, ArrowException), source.binary() as file:
            for batch in parquet.ParquetFile(file).iter_batches(request.rows):
                cells = batch.select(places).rename_columns(names).to_pandas(ignore_metadata=True)
                yield Batch(cells.set_axis(pd.RangeIndex(start, start + len(cells))))
                start += len(cells)

    return Table(
        source,
        options,
        names,
        named=True,
        read=read,
        expected_rows=opened.metadata.num_rows,
        unit="row",
        remarks=tuple(
            f"The stored index {name!r} is left out (--label or --group may name it)."
            for name in left_out
            if not name.startswith("__index_level_")
        ),
        stored_index=tuple(name for name in names if name in stored_index),
    )
