"""Columns of dates and times of day, turned into seconds as each batch is read."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from slimsvm.data.read.column import DATE_OR_TIME
from slimsvm.data.read.joined import JoinedTable
from slimsvm.data.read.table import Batch, BatchRequest

_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d:\d\d([.,]\d+)?")
_ORIGIN = pd.Timestamp(0, tz="UTC")


def seconds_of(cells: pd.Series) -> pd.Series:
    """NaN where a cell is no time."""
    if cells.dtype.kind == "m":
        return pd.Series(cells.dt.total_seconds())
    form = None
    if cells.dtype.kind != "M":
        cells = cells.astype(str).str.strip("[] ").str.replace(",", ".")
        if cells.iloc[:1].str.fullmatch(_TIME_OF_DAY.pattern).all():
            return pd.to_timedelta(cells, errors="coerce").dt.total_seconds()
        form = "ISO8601" if cells.iloc[:1].str.match(r"\d{4}-").all() else None
    with warnings.catch_warnings(action="ignore"):  # pandas says which form of date it took
        dates = pd.to_datetime(cells, errors="coerce", utc=True, format=form)
        if (failed := dates.isna()).any():  # another day first, or a whole second without .000
            again = pd.to_datetime(cells[failed], errors="coerce", utc=True, format="mixed")
            dates = dates.dt.as_unit("ns").fillna(again.dt.as_unit("ns"))
    return (dates - _ORIGIN).dt.total_seconds()


def _holds_times(cells: pd.Series) -> bool:
    """Dates alone are no clock for samples, but may name a session."""
    if cells.dtype.kind in "iufbmM":
        return cells.dtype.kind in "mM"
    texts = cells.dropna().iloc[:20].astype(str)
    spelled = all(DATE_OR_TIME.match(text) and ":" in text for text in texts)
    return spelled and len(texts) > 0 and bool(np.isfinite(seconds_of(texts)).all())


def with_seconds(table: JoinedTable) -> tuple[JoinedTable, list[str]]:
    """The table with numbers for its columns of times, and the names of those."""
    given = {table.options.label, table.options.group}
    dated = [
        name
        for number, name in enumerate(table.names, 1)
        if given.isdisjoint((name, str(number))) and _holds_times(table.sample[name])
    ]

    def read(request: BatchRequest) -> Iterator[Batch]:
        for batch in table.read(request):
            seconds = {name: seconds_of(batch.cells[name]) for name in dated}
            yield replace(batch, cells=batch.cells.assign(**seconds))

    return replace(table, read=read) if dated else table, dated
