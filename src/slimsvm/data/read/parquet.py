"""Parquet as a `Table`."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import Batch, BatchRequest, Table, distinct_names
from slimsvm.errors import InputError


def parquet_table(source: Source, options: ColumnOptions) -> Table:
    """A table of the stored columns. Of pandas' index, it has the levels that have names."""
    from pyarrow import ArrowException, parquet

    with reading(source.path, ArrowException), source.binary() as file:
        opened = parquet.ParquetFile(file)
        schema = opened.schema_arrow
        stored_index = (schema.pandas_metadata or {}).get("index_columns", [])
    places = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    names = distinct_names([schema.names[at] for at in places])
    if not names:
        raise InputError(f"{source.path} has no columns")

    def read(request: BatchRequest) -> Iterator[Batch]:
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
        stored_index=tuple(name for name in names if name in stored_index),
    )
