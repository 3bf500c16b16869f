"""Rows that are copies of each other, exactly or but for a little jitter.

A row and its j nearest rows are near copies if the next row is much farther. Among independent rows
in d dimensions, the distances r_j and r_(j+1) satisfy P(r_j / r_(j+1) < t) = t^(d j), which says
how great a jump chance can make.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from slimsvm.data.geometry import squared_distances, standardised
from slimsvm.runtime.arrays import Floats, Ints

MOST_NEAR_COPIES = 64
"""Of one row. A larger cluster is a feature of the data, and not a repeated measurement."""
FEWEST_CLUSTERS = 8
"""A cluster that holds more than this part of the rows is no set of copies either."""
CLUSTERS_A_CLASS = 2
"""Nor is one of more than this part of its class: that is a class that is easy to tell."""
LEAST_JUMP = 2.0
LARGE_CLUSTER, LEAST_JUMP_IF_LARGE = 0.8, 15.0
"""A cluster of over this share of the largest allowed may be one of a class's two modes, so it
needs a far greater jump."""
CHANCE = 0.002
"""How often an independent row may pass for a near copy."""
LEAST_SHARE = 0.05
"""Of the rows that have a near copy, below which they are put down to chance."""
LEAF_ROWS = 1500
TREES = 3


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


def exact_copies(X: Floats) -> Ints:
    """Numbers that identical rows share, unless such repeats would come about by chance."""
    identities = row_identities(X)
    if identities.max() + 1 == len(X) or _repeats_are_natural(X, identities):
        return np.arange(len(X))
    return identities


def near_copies(X: Floats, y: Ints) -> Ints | None:
    """Numbers that copies share, exact or near, for rows X of classes y. None if none are near."""
    largest = np.bincount(y)[y] // CLUSTERS_A_CLASS
    points = standardised(X)
    random = np.random.default_rng(0)
    probed = [_links(points, leaf, largest) for leaf in islice(_leaves(points, random), 2)]
    linked = sum(len(np.unique(links[0])) for links, _ in probed)
    if linked < max(LEAST_SHARE * sum(rows for _, rows in probed), FEWEST_CLUSTERS):
        return None

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    exact = exact_copies(X)
    first_of_each = np.unique(exact, return_index=True)[1]
    edges = [np.array([np.arange(len(X)), first_of_each[exact]])]
    for _ in range(TREES if len(X) > LEAF_ROWS else 1):
        edges += [_links(points, leaf, largest)[0] for leaf in _leaves(points, random)]
    starts, ends = np.hstack(edges)
    graph = coo_array((np.ones(len(starts), bool), (starts, ends)), (len(X), len(X)))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def _leaves(points: Floats, random: np.random.Generator) -> Iterator[Ints]:
    """The rows, halved across random directions. Near copies are seldom parted by a cut."""
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= LEAF_ROWS:
            yield rows
            continue
        direction = random.standard_normal(points.shape[1:], np.float32)
        middle = len(rows) // 2
        order = np.argpartition(points[rows] @ direction, middle)
        halves = [rows[order[:middle]], rows[order[middle:]]]
        waiting += halves if random.random() < 0.5 else halves[::-1]


def _links(points: Floats, leaf: Ints, largest: Ints) -> tuple[Ints, int]:
    """[2, link] rows and their near copies within a leaf; and how many distinct rows it has.

    `largest` is, for every row, the most rows that its cluster may have.
    """
    leaf = leaf[np.unique(row_identities(points[leaf]), return_index=True)[1]]
    count = min(MOST_NEAR_COPIES, len(leaf) // FEWEST_CLUSTERS)
    if count < 2:
        return np.empty((2, 0), np.intp), len(leaf)
    squares = squared_distances(points[leaf], points[leaf])
    np.fill_diagonal(squares, np.inf)
    radii = np.sqrt(np.sort(squares, axis=1)[:, : 2 * count]).clip(min=1e-9)

    # Twice as many rows lie within 2^(1/d) times the distance.
    growth = np.median(np.log(radii[:, -1] / radii[:, count - 1]))
    dimension = np.clip(np.log(2) / max(growth, 1e-9), 1, points.shape[1])
    sizes = np.arange(1, count)
    needed = np.maximum(LEAST_JUMP, CHANCE ** (-1 / (dimension * sizes)))
    is_large = sizes >= LARGE_CLUSTER * largest[leaf, None]
    needed = np.where(is_large, needed.clip(min=LEAST_JUMP_IF_LARGE), needed)
    jumps = radii[:, 1:count] >= needed * radii[:, : count - 1]
    jumps &= sizes < largest[leaf, None]
    cluster_radius = np.where(jumps, radii[:, : count - 1], -1).max(axis=1)
    if np.mean(cluster_radius > 0) > 0.5:
        # Where most rows have copies, the jitter's size is known. It finds those whose clusters
        # happen to lie too near each other for a jump.
        cluster_radius = cluster_radius.clip(min=np.median(cluster_radius[cluster_radius > 0]))
    linked = np.sqrt(squares) <= cluster_radius[:, None]
    rows, copies = np.nonzero(linked & (linked.sum(axis=1) < largest[leaf])[:, None])
    return np.array([leaf[rows], leaf[copies]]), len(leaf)
