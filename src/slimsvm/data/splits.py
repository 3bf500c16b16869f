"""Splits that keep related rows together and every class in training."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slimsvm.arrays import Floats, Ints, Split
from slimsvm.data.dataset import Dataset
from slimsvm.errors import InputError

BLOCKS_A_CLASS = 20
FEW_ROWS = 50
"""A sample keeps at least this many rows of each class, or all that it has."""


def row_identities(X: Floats) -> Ints:
    """Equal numbers for identical rows."""
    rows = np.ascontiguousarray(np.where(np.isnan(X), np.inf, X) + 0.0)
    whole_rows = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0]
    return np.unique(whole_rows, return_inverse=True)[1]


def _repeats_are_natural(X: Floats, identities: Ints) -> bool:
    """Whether readings this discrete would repeat about as often by chance alone."""
    frequencies = [np.unique(column, return_counts=True)[1] / len(X) for column in X.T]
    by_chance = np.prod([np.sum(shares**2) for shares in frequencies]) * len(X) * (len(X) - 1)
    copies = np.bincount(identities)
    few_patterns = 20 * len(copies) <= len(X) and max(map(len, frequencies)) <= 8
    return bool(few_patterns or by_chance >= 0.25 * np.sum(copies * (copies - 1)))


def copies_of(X: Floats) -> Ints:
    """Numbers that rows share if they are copies of one another and must not be split."""
    identities = row_identities(X)
    if identities.max() + 1 == len(X) or _repeats_are_natural(X, identities):
        return np.arange(len(X))
    return identities


def in_blocks(data: Dataset) -> Dataset:
    """Cut each class's rows into contiguous blocks, between its bouts where it has enough."""
    bout = np.r_[0, np.cumsum(np.diff(data.y) != 0)]
    blocks = np.empty(len(data), np.intp)
    for label in np.unique(data.y):
        rows = np.flatnonzero(data.y == label)
        rank = np.unique(bout[rows], return_inverse=True)[1]
        if rank[-1] < 3:
            rank = np.arange(len(rows))
        blocks[rows] = label * BLOCKS_A_CLASS + rank * BLOCKS_A_CLASS // (rank[-1] + 1)
    return replace(data, groups=blocks, ordered=True)


def _assign(data: Dataset, units: Ints, parts: int, random: np.random.Generator) -> Ints:
    """A part for each row: whole units, and each class spread as evenly as they allow."""
    units = np.unique(units, return_inverse=True)[1]
    sizes = np.bincount(units)
    label = np.empty(len(sizes), np.intp)
    label[units] = data.y
    part = np.empty(len(sizes), np.intp)
    if data.ordered:
        for own in (np.flatnonzero(label == value) for value in np.unique(label)):
            part[own] = parts - 1 - (np.arange(len(own)) * parts // len(own))[::-1]
    elif data.groups is None or len(sizes) > 2000:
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
    units = copies if data.groups is None else data.groups
    part = _assign(data, units, parts, random)
    splits: list[Split] = []
    for held in (part == number for number in range(parts)):
        # A class that lies wholly in this part stays in training, with its units.
        lost = np.bincount(data.y[~held], minlength=data.classes) == 0
        held &= ~np.isin(units, units[lost[data.y]])
        # Copies that span groups cannot all move, so the training side gives them up.
        train = ~held & ~np.isin(copies, copies[held])
        if held.any() and len(np.unique(data.y[train])) == len(np.unique(data.y)):
            splits.append((np.flatnonzero(train), np.flatnonzero(held)))
    if not splits:
        by = f" by {data.group_column!r}" if data.group_column else ""
        raise InputError(
            f"too few rows or groups to split{by} and still train on every class"
            + ("; if that column is no group, name it with --ignore or --feature" if by else "")
        )
    return splits


def hold_out(data: Dataset, random: np.random.Generator) -> Split:
    """A stratified quarter for testing; of a recording, the last."""
    splits = _splits(data, copies_of(data.X), 4, random)
    if data.ordered:
        return splits[-1]
    # Large groups make parts of unequal size. The first that is near a quarter will do.
    return min(splits, key=lambda split: max(abs(len(split[1]) / len(data) - 0.25), 0.08))


def folds(data: Dataset, parts: int, repeats: int, random: np.random.Generator) -> list[Split]:
    """Stratified cross-validation. Groups leave little to reshuffle, so they are not repeated."""
    copies = copies_of(data.X)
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
    copies = copies_of(data.X)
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
