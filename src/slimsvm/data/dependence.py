"""Finding which rows depend on each other, so that no split parts them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from slimsvm.data.copies import near_copies
from slimsvm.data.dataset import Dataset, Timeline
from slimsvm.data.drift import ALL_DRIFT, classes_may_be_drift
from slimsvm.data.neighbours import Neighbours
from slimsvm.data.splits import copies_in, independent_units, periods
from slimsvm.errors import InputError
from slimsvm.limits import MOST_CLASSES
from slimsvm.runtime.arrays import Floats, Ints

FEWEST_BLOCKS, MOST_BLOCKS = 4, 20
"""Of a class. Their number is a multiple of the fewest, so that a quarter is whole blocks."""
SHUFFLED_STEPS = 0.25
"""A clock was shuffled if over this share of its steps go each way."""


def examined(
    data: Dataset,
    *,
    independent: bool = False,
    ordered: bool = False,
    clocks: Mapping[str, Floats] | None = None,
    anomaly: bool = False,
) -> Dataset:
    """The rows with their near copies, and in blocks if they are a recording without groups.

    Parameters
    ----------
    independent : The user knows that the rows are independent draws, so nothing is looked for.
    ordered : The user knows that they are a recording.
    clocks : Columns that tell the time, by name, for a recording whose rows were shuffled.
    anomaly : They are for a one-class model. Else rows that came with one class are refused.
    """
    if data.one_class and not anomaly:
        raise InputError(f"y has one class; it needs 2 to {MOST_CLASSES}")
    if independent:
        data = data if data.timeline is None else replace(data, groups=None, timeline=None)
        reason = "the rows are independent draws"
        return replace(data, copies=None, independent=True, split_reason=reason)
    if data.split_reason is not None and not ordered:
        return data
    data = replace(data, copies=near_copies(data.X, data.y))
    if data.groups is not None:
        reason = data.split_reason or "rows from one source may be alike"
        return replace(data, split_reason=reason)
    memory, order, clock = _longest_memory(data, clocks or {})
    if not memory:
        if ordered:
            return in_blocks(replace(data, split_reason="the rows are a recording"), order, memory)
        return replace(data, split_reason="neighbouring rows are not much alike")
    which = f"rows that are near in {clock!r}" if clock else "neighbouring rows"
    reason = f"{which} are much alike"
    data = in_blocks(replace(data, split_reason=reason), order, memory)
    if data.timeline and classes_may_be_drift(data.X, data.y, order, memory):
        quarters = periods(data.y, data.timeline, FEWEST_BLOCKS)  # each a block of all classes
        return replace(data, groups=quarters, split_reason=reason + ALL_DRIFT)
    return data


def groups_run_into_each_other(data: Dataset) -> bool:
    """Whether rows on both sides of a change of group are much alike, as within a recording."""
    return Neighbours(data.X, data.y, np.arange(len(data)), independent_units(data)).depend()


def _longest_memory(data: Dataset, clocks: Mapping[str, Floats]) -> tuple[int, Ints, str | None]:
    """Of the file's order and the clocks': the memory in rows, the order, and the clock's name."""
    orders: dict[str | None, Ints] = {None: np.arange(len(data))}
    for name, times in clocks.items():
        steps = np.diff(times)
        if min(np.mean(steps < 0), np.mean(steps > 0)) > SHUFFLED_STEPS:
            orders[name] = np.argsort(times, kind="stable")
    copies = copies_in(data)
    memories = {
        name: Neighbours(data.X, data.y, order, copies).memory() for name, order in orders.items()
    }
    clock = max(memories, key=memories.__getitem__)
    return memories[clock], orders[clock], clock


def in_blocks(data: Dataset, order: Ints, memory: int, bouts: Ints | None = None) -> Dataset:
    """With a timeline, and each class in blocks: whole bouts, or stretches that outlast the memory.

    Parameters
    ----------
    order : The rows' indices, earliest first.
    memory : Rows of a class depend on each other up to this many apart.
    bouts : [row] the number of its bout, rising with time. By default the label's changes end them.
    """
    positions = np.argsort(order)
    if bouts is None:
        bouts = np.r_[0, np.cumsum(np.diff(data.y[order]) != 0)][positions]
    # Where the classes take turns, one row of a class is several positions.
    steps = [np.diff(np.sort(positions[data.y == label])) for label in np.unique(data.y)]
    pace = np.median(np.concatenate([*steps, [1]]))
    timeline = Timeline(positions, bouts, gap=int(memory * pace))

    first_rows = np.unique(bouts, return_index=True)[1]
    bouts_by_class = np.bincount(data.y[first_rows], minlength=data.classes)
    taking_turns = bouts_by_class * FEWEST_BLOCKS > data.class_counts
    room = np.maximum(
        data.class_counts // max(2 * memory, 1), np.where(taking_turns, 0, bouts_by_class)
    )
    counts = np.clip(room // FEWEST_BLOCKS * FEWEST_BLOCKS, FEWEST_BLOCKS, MOST_BLOCKS)
    blocks = data.y * MOST_BLOCKS + periods(data.y, timeline, counts[: data.y.max() + 1])
    return replace(data, groups=blocks, timeline=timeline)
