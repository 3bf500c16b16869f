"""Splits that keep related rows together and every class in training."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slimsvm.data.copies import exact_copies
from slimsvm.data.dataset import Dataset, Timeline
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Bools, Floats, Ints, Split

QUARTERS = 4
FEWEST_GROUPS = 3
"""One to test on, and two for the folds."""
LONGEST_WHOLE_BOUT = 0.75
"""A bout that holds more than this share of its class is cut."""
MOST_IN_GAP = 0.25
"""The share of a class's training rows that gaps may cost."""
NEAR_A_QUARTER = 0.08
"""A test set this near a quarter of the rows is as good as any."""
MOST_BALANCED_GROUPS = 2000
"""More groups than this are dealt out in turn."""
FEW_ROWS = 50
"""A sample keeps at least this many rows of each class, or all that it has."""


def copies_in(data: Dataset) -> Ints:
    """Numbers that rows share if they are copies of one another and must not be split."""
    return exact_copies(data.X) if data.copies is None else data.copies


def independent_units(data: Dataset) -> Ints:
    """Each row's group, block, or set of copies, numbered from 0."""
    units = copies_in(data) if data.groups is None else data.groups
    return np.unique(units, return_inverse=True)[1]


def periods(y: Ints, timeline: Timeline, counts: Ints | int) -> Ints:
    """Each row's period, from 0, when every class is cut into about `counts` in time order.

    Cuts fall between a class's bouts, unless one bout holds most of the class. The last period is
    never empty.
    """
    period = np.empty(len(y), np.intp)
    counts = np.broadcast_to(counts, y.max() + 1)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        _, piece, sizes = np.unique(timeline.bouts[rows], return_inverse=True, return_counts=True)
        if sizes.max() > LONGEST_WHOLE_BOUT * len(rows):
            positions = timeline.positions[rows]
            _, piece, sizes = np.unique(positions, return_inverse=True, return_counts=True)
        middles = (np.cumsum(sizes) - sizes / 2) / len(rows)
        of_piece = (middles * counts[label]).astype(np.intp)
        of_piece[-1] = counts[label] - 1
        period[rows] = of_piece[piece]
    return period


def _in_gap(y: Ints, timeline: Timeline, held: Bools) -> Bools:
    """The other rows that are too near in time to a held one, up to a share of each class."""
    times = np.sort(timeline.positions[held])
    after = np.searchsorted(times, timeline.positions).clip(max=len(times) - 1)
    nearest = times[[(after - 1).clip(min=0), after]]
    distance = np.abs(nearest - timeline.positions).min(axis=0)
    in_gap = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = np.flatnonzero((y == label) & ~held)
        near = rows[distance[rows] <= timeline.gap]
        most = int(MOST_IN_GAP * len(rows))
        in_gap[near[np.argsort(distance[near], kind="stable")[:most]]] = True
    return in_gap


def _assign(data: Dataset, units: Ints, parts: int, random: np.random.Generator) -> Ints:
    """A part for each row: whole units, and each class spread as evenly as they allow."""
    units = np.unique(units, return_inverse=True)[1]
    sizes = np.bincount(units)
    label = np.empty(len(sizes), np.intp)
    label[units] = data.y
    part = np.empty(len(sizes), np.intp)
    if data.groups is None or len(sizes) > MOST_BALANCED_GROUPS:
        order = np.lexsort((random.random(len(sizes)), -sizes, label))
        part[order] = (np.arange(len(sizes)) + random.integers(parts)) % parts
    else:
        shares = np.zeros((len(sizes), data.classes))
        np.add.at(shares, (units, data.y), 1 / data.class_counts[data.y])
        filled = np.zeros((parts, data.classes))
        for unit in np.argsort(-shares.sum(axis=1) * random.uniform(1, 2, len(sizes))):
            part[unit] = np.argmin(filled @ shares[unit] + 1e-9 * filled.sum(axis=1))
            filled[part[unit]] += shares[unit]
        part = random.permutation(parts)[part]
    return part[units]


def _splits(data: Dataset, copies: Ints, parts: int, random: np.random.Generator) -> list[Split]:
    """Up to `parts` splits whose test rows do not overlap."""
    units = copies if data.groups is None else data.groups
    if data.timeline:
        part = periods(data.y, data.timeline, parts)
    else:
        part = _assign(data, units, parts, random)
    splits: list[Split] = []
    for held in (part == number for number in range(parts)):
        # A class that lies wholly in this part stays in training, with its units.
        lost = np.bincount(data.y[~held], minlength=data.classes) == 0
        held &= ~np.isin(units, units[lost[data.y]])
        if split := _split_off(data, copies, held):
            splits.append(split)
    if splits:
        return splits
    if data.group_column:
        raise InputError(
            f"too few rows or groups to split by {data.group_column!r} and still train on every "
            f"class, which takes {FEWEST_GROUPS} groups of a class. If that column is no group, "
            f"name it with {option('ignore')} or {option('feature')}"
        )
    raise InputError("too few distinct rows or groups to split and still train on every class")


def _split_off(data: Dataset, copies: Ints, held: Bools) -> Split | None:
    """The `held` rows, and those that may train beside them. None if those lack a class."""
    if not held.any():
        return None
    # Copies that span groups cannot all move, so the training side gives them up.
    train = ~held & ~np.isin(copies, copies[held])
    if data.timeline:
        train &= ~_in_gap(data.y, data.timeline, held)
    if len(np.unique(data.y[train])) < len(np.unique(data.y)):
        return None
    return np.flatnonzero(train), np.flatnonzero(held)


def _with_every_class(data: Dataset, groups: Ints, copies: Ints, split: Split) -> Split:
    """With the smallest group of each untested class moved to the test, if training can spare it.

    A class keeps two groups for the folds, unless the test would then hold a single class.
    """
    sizes = np.bincount(groups)
    for label in np.unique(data.y):
        train, test = split
        if label in data.y[test]:
            continue
        own = np.unique(groups[train[data.y[train] == label]])
        if len(own) >= FEWEST_GROUPS or np.ptp(data.y[test]) == 0:
            held = groups == own[sizes[own].argmin()]
            held[test] = True
            split = _split_off(data, copies, held) or split
    return split


def hold_out(data: Dataset, random: np.random.Generator) -> Split:
    """A stratified quarter for testing; of a recording, the last."""
    copies = copies_in(data)
    splits = _splits(data, copies, QUARTERS, random)
    if data.ordered:
        return splits[-1]

    def demerits(split: Split) -> tuple[float, bool]:
        """Large groups make parts of unequal size. The first that is near a quarter will do, but
        the interval from two groups is three times as wide as that from three."""
        test = split[1]
        few_groups = data.groups is not None and len(np.unique(data.groups[test])) < 3
        return max(abs(len(test) / len(data) - 1 / QUARTERS), NEAR_A_QUARTER), few_groups

    if data.groups is not None:
        splits = [_with_every_class(data, data.groups, copies, split) for split in splits]
    return min(splits, key=demerits)


def folds(data: Dataset, parts: int, repeats: int, random: np.random.Generator) -> list[Split]:
    """Stratified cross-validation. It is not repeated for a recording, or for few groups."""
    copies = copies_in(data)
    few_groups = data.groups is not None and len(np.unique(data.groups)) <= 4 * parts
    rounds = 1 if data.ordered or few_groups else repeats
    return [split for _ in range(rounds) for split in _splits(data, copies, parts, random)]


def sample(data: Dataset, size: int, random: np.random.Generator) -> Dataset:
    """About `size` rows. Rare classes get more than their share, and weights that undo it."""
    if len(data) <= size:
        return data
    counts = data.class_counts
    quota = np.maximum(counts * size // len(data), np.minimum(counts, FEW_ROWS))
    chosen = [
        random.choice(np.flatnonzero(data.y == label), count, replace=False)
        for label, count in enumerate(quota)
    ]
    part = data.take(np.sort(np.concatenate(chosen)))
    share = counts[part.y] / quota[part.y]
    return replace(part, weights=part.weights * share / share.mean())


def balanced_split(data: Dataset, random: np.random.Generator) -> Split:
    """Two training rows for each test row, with equally many of each class in training.

    A sixth of every class is set aside for testing first; with groups, a third. Where equal classes
    would leave under a third of the rows to train on, the larger ones give more.
    """
    copies = copies_in(data)
    splits = _splits(data, copies, 6 if data.groups is None else 3, random)
    pool, test = splits[random.integers(len(splits))]
    pool = random.permutation(pool)
    rank = rank_in_class(data.y[pool])
    counts = np.bincount(data.y[pool])
    equal = min(counts[counts > 0].min(), 2 * len(data) // 3 // np.count_nonzero(counts))
    level = max(equal, np.sort(rank)[min(len(data) // 3, len(pool) - 1)])
    train, spare = pool[rank < level], pool[rank >= level]
    if data.groups is None:
        spare = spare[~np.isin(copies[spare], copies[train])]
        test = np.r_[test, spare[: max(0, len(train) // 2 - len(test))]]
    return np.sort(train), np.sort(test)


def split_weights(data: Dataset, split: Split) -> Floats:
    """Equal classes in training. Test rows add up to 1, in the whole data's mix of classes."""
    (train, test), y, weights = split, data.y, np.zeros(len(data))
    weights[train] = data.take(train).balanced().weights
    shares = np.bincount(y, data.weights)[y[test]] / np.bincount(y[test])[y[test]]
    weights[test] = shares / shares.sum()
    return weights


def rank_in_class(y: Ints) -> Ints:
    """How many earlier rows have the same class."""
    order = np.argsort(y, kind="stable")
    rank = np.empty(len(y), np.intp)
    rank[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return rank


def collection_order(data: Dataset, random: np.random.Generator) -> Ints:
    """The rows as they might have been collected: group by group, and classes in proportion."""
    order = random.permutation(len(data))
    if data.groups is not None:
        turn = random.permutation(data.groups.max() + 1)[data.groups[order]]
        order = order[np.argsort(turn, kind="stable")]
    y = data.y[order]
    return order[np.argsort(rank_in_class(y) / data.class_counts[y], kind="stable")]
