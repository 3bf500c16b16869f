"""Rows that are copies of each other, exactly or but for a little jitter.

Let r_j be the distance from a row to its j-th nearest. Among independent rows in d dimensions,
P(r_j / r_(j+1) < t) = t^(d j), and about j (r / r_j)^d rows lie within a smaller distance r. Copies
show against either law:

- A row's j nearest are its copies if the next is much farther than the first law allows.
- In a dense table other rows come between the copies, and there is no such jump. But if far more
  rows have a close neighbour than the second law allows, that gives the size of the jitter.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from slimsvm.data.geometry import squared_distances, standardised
from slimsvm.runtime.arrays import Floats, Ints

NATURAL_SHARE = 0.25
"""Repeats are natural if independent features would give this share of them."""
ROWS_A_PATTERN, FEW_LEVELS = 20, 8
"""Or if each distinct row comes so often, and no feature has more values than that."""
MOST_NEAR_COPIES = 64
"""Of one row. A larger cluster is a feature of the data, and not a repeated measurement."""
FEWEST_CLUSTERS = 4
"""A cluster that holds more than this part of the rows is no set of copies either."""
CLUSTERS_A_CLASS = 2
"""Nor is one of more than this part of its class: that is a class that is easy to tell."""
LARGE_IN_CLASS, LARGE_IN_TABLE = 0.4, 0.125
"""A cluster of either share of the rows may be a mode of its class, and needs a greater jump."""
LEAST_JUMP, LEAST_JUMP_IF_LARGE = 2.0, 15.0
CHANCE = 0.002
"""How often an independent row may pass for a near copy by a jump."""
LEAST_SHARE, FEWEST_ROWS = 0.05, 8
"""Fewer rows with a jump than either of these are put down to chance."""
LEAST_EXCESS = 0.3
"""The share of the rows that must have a close neighbour of their class, beyond those that chance
gives one, to show a jitter."""
MOST_JITTER = 0.2
"""Of the usual distance between two rows. Looser clusters are those of categories or modes."""
JITTER_REACH = 1.5
"""Copies are linked out to this multiple of the distance at which half of the pairs are chance."""
LEAF_ROWS, TREES = 1500, 3
_PROBED_LEAVES, _PROBED_ROWS = 2, 300
_TRIED_DISTANCES = 24
_SHRINKING = 0.8, 0.65, 0.5, 0.35, 0.2, 0.0
"""Shares of the longest link, to which those of a cluster that is too large are cut in turn."""
_BATCH_ROWS = 4096
_TINY = 1e-9


def row_identities(X: Floats) -> Ints:
    """Equal numbers for identical rows."""
    rows = np.ascontiguousarray(np.where(np.isnan(X), np.inf, X) + 0.0)
    whole_rows = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0]
    return np.unique(whole_rows, return_inverse=True)[1]


def exact_copies(X: Floats) -> Ints:
    """Numbers that identical rows share, unless such repeats would come about by chance."""
    if _all_differ(X):
        return np.arange(len(X))
    identities = row_identities(X)
    if identities.max() + 1 == len(X) or _repeats_are_natural(X, identities):
        return np.arange(len(X))
    return identities


def _all_differ(X: Floats) -> bool:
    """A quick proof that no row repeats: their sums under random weights all differ."""
    weights = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    sums = np.zeros(len(X))
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(X), _BATCH_ROWS):
            rows = slice(start, start + _BATCH_ROWS)
            # A matrix product may round equal rows differently, by where they stand.
            sums[rows] = np.multiply(X[rows], weights, order="C").sum(axis=1)
        return bool(np.all(np.diff(np.sort(sums)) > 0))


def _repeats_are_natural(X: Floats, identities: Ints) -> bool:
    """Whether readings this discrete would repeat about as often by chance alone."""
    frequencies = [np.unique(column, return_counts=True)[1] / len(X) for column in X.T]
    copies = np.bincount(identities)
    if ROWS_A_PATTERN * len(copies) <= len(X) and max(map(len, frequencies)) <= FEW_LEVELS:
        return True
    chance_of_a_match = np.prod([np.sum(shares**2) for shares in frequencies])
    pairs = len(X) * (len(X) - 1)
    return bool(chance_of_a_match * pairs >= NATURAL_SHARE * np.sum(copies * (copies - 1)))


def near_copies(X: Floats, y: Ints) -> Ints | None:
    """Numbers that copies share, exact or near, for rows X of classes y. None if none are near."""
    points = standardised(X)
    random = np.random.default_rng(0)
    first_leaves = list(islice(_leaves(points, random), _PROBED_LEAVES))
    if not first_leaves:
        return None
    probes = [_Leaf(points, y, rows, probed=_PROBED_ROWS) for rows in first_leaves]
    jitters = [probe.jitter() for probe in probes]
    jitter = max(jitters) if all(jitters) else 0.0
    jumps = np.concatenate([probe.cluster_radii() > 0 for probe in probes])
    kinship = np.concatenate([probe.kinship() for probe in probes])
    if not jitter and kinship[jumps].sum() < max(LEAST_SHARE * len(jumps), FEWEST_ROWS):
        return None

    exact = exact_copies(X)
    first_of_each = np.unique(exact, return_index=True)[1]
    links: list[tuple[Ints, Ints, Floats]] = [
        (np.arange(len(X)), first_of_each[exact], np.zeros(len(X)))
    ]
    for _ in range(TREES if len(X) > LEAF_ROWS else 1):
        links += [_Leaf(points, y, rows).links(jitter) for rows in _leaves(points, random)]
    starts, ends, lengths = map(np.concatenate, zip(*links, strict=True))
    largest = np.minimum(np.bincount(y)[y] // CLUSTERS_A_CLASS, MOST_NEAR_COPIES)
    return _clusters(np.array([starts, ends]), lengths, largest)


def _clusters(links: Ints, lengths: Floats, largest: Ints) -> Ints:
    """[row] its cluster. One that has over its `largest` rows gives up its longest links.

    `links` are [2, link]. Those of length 0 always hold.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    def connected(held: Ints) -> Ints:
        graph = coo_array((np.ones(held.shape[1], bool), tuple(held)), (len(largest),) * 2)
        return np.asarray(connected_components(graph, directed=False)[1], np.intp)

    clusters = connected(links)
    for longest in lengths.max() * np.array(_SHRINKING):
        too_large = np.isin(clusters, clusters[np.bincount(clusters)[clusters] > largest])
        holds = (lengths <= longest) | ~too_large[links[0]]
        if not holds.all():
            links, lengths = links[:, holds], lengths[holds]
            clusters = connected(links)
    return clusters


def _leaves(points: Floats, random: np.random.Generator) -> Iterator[Ints]:
    """The distinct rows, halved across random directions. Copies are seldom parted by a cut."""
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= LEAF_ROWS:
            distinct = rows[np.unique(row_identities(points[rows]), return_index=True)[1]]
            if len(distinct) >= 2 * FEWEST_CLUSTERS:
                yield distinct
            continue
        direction = random.standard_normal(points.shape[1:], np.float32)
        middle = len(rows) // 2
        order = np.argpartition(points.take(rows, axis=0) @ direction, middle)
        halves = [rows[order[:middle]], rows[order[middle:]]]
        waiting += halves if random.random() < 0.5 else halves[::-1]


class _Leaf:
    """The distances among some distinct rows.

    Parameters
    ----------
    points, y : [row, feature] all rows, standardised, and [row] their classes.
    rows : The indices of those in the leaf.
    probed : If given, only about so many rows are judged, against all.
    """

    def __init__(self, points: Floats, y: Ints, rows: Ints, probed: int = LEAF_ROWS) -> None:
        places = np.arange(0, len(rows), max(1, len(rows) // probed))
        self.rows = rows
        self.judged = rows[places]
        self.y = y
        self.usual_distance = np.sqrt(2 * points.shape[1])
        self.class_sizes = np.bincount(y)[y[self.judged]]
        self.large = np.minimum(LARGE_IN_CLASS * self.class_sizes, LARGE_IN_TABLE * len(rows))
        """[judged row] the size from which its cluster may be a mode."""
        self.count = min(MOST_NEAR_COPIES, len(rows) // FEWEST_CLUSTERS)
        """Of the nearest rows that may be copies."""
        self.squares = squared_distances(points[self.judged], points[rows]).astype(np.float32)
        self.squares[np.arange(len(places)), places] = np.inf
        radii = np.sqrt(np.sort(self.squares, axis=1)[:, : 2 * self.count], dtype=float)
        radii = radii.clip(min=_TINY)
        self.radii = radii[:, : self.count]
        # Twice as many rows lie within 2^(1/d) times the distance.
        growth = np.median(np.log(radii[:, -1] / self.radii[:, -1]))
        self.dimension = np.clip(np.log(2) / max(growth, _TINY), 1, points.shape[1])

    def cluster_radii(self) -> Floats:
        """[judged row] the distance to its last neighbour before a jump, or 0 if there is none."""
        inner, outer = self.radii[:, :-1], self.radii[:, 1:]
        sizes = np.arange(1, self.count)
        needed = np.maximum(LEAST_JUMP, CHANCE ** (-1 / (self.dimension * sizes)))
        is_large = sizes >= self.large[:, None]
        needed = np.where(is_large, needed.clip(min=LEAST_JUMP_IF_LARGE), needed)
        allowed = sizes < self.class_sizes[:, None] // CLUSTERS_A_CLASS
        jumps = allowed & (outer >= needed * inner)
        return np.asarray(np.where(jumps, inner, 0).max(axis=1))

    def kinship(self) -> Floats:
        """[judged row] 1 if its nearest row has its class, and 0 on average if that is chance.

        A cluster of all classes alike, such as that of a machine that is off, gives no label away.
        """
        shares = self.class_sizes / (len(self.y) + 1)
        same_class = self.y[self.rows[self.squares.argmin(axis=1)]] == self.y[self.judged]
        return np.asarray((same_class - shares) / (1 - shares))

    def jitter(self) -> float:
        """How far apart copies lie, if most rows have some. Else 0."""
        nearest, farthest = self.radii[:, 0], self.radii[:, -1]
        tried = np.geomspace(np.median(nearest), np.median(farthest), _TRIED_DISTANCES)[:, None]
        # All of these are [distance, judged row].
        by_chance = self.count * (tried / farthest).clip(max=1) ** self.dimension
        found = np.count_nonzero(self.radii <= tried[:, :, None], axis=2)
        excess = np.mean((found > 0) + np.expm1(-by_chance), axis=1).max()
        if excess * self.kinship().mean() < LEAST_EXCESS:
            return 0.0
        best = np.mean(found - 2 * by_chance, axis=1).argmax()
        is_loose = tried[best, 0] > MOST_JITTER * self.usual_distance
        if is_loose or np.median((1 + found[best]) / self.large) >= 1:
            return 0.0
        return JITTER_REACH * float(tried[best, 0])

    def links(self, jitter: float) -> tuple[Ints, Ints, Floats]:
        """Rows, their near copies, and the distances. Those count as 0 within a jump."""
        radii = self.cluster_radii()
        reach = np.square(np.where(radii > 0, radii, jitter)).astype(np.float32)
        rows, copies = np.divmod(np.flatnonzero(self.squares <= reach[:, None]), len(self.rows))
        distances = np.sqrt(self.squares[rows, copies], dtype=float)
        return (
            self.judged[rows],
            self.rows[copies],
            np.where(distances <= radii[rows], 0, distances),
        )
