"""k-means, from a start that reaches small clusters too."""

from __future__ import annotations

import numpy as np

from slimsvm.data.geometry import squared_distances
from slimsvm.runtime.arrays import Floats, Ints

TRIED_STARTS = 4
"""Of these many draws for each centre, the one that helps most is kept."""
ROUNDS = 6


def clusters(points: Floats, count: int, random: np.random.Generator) -> tuple[Floats, Ints]:
    """Up to `count` centres [centre, dimension] of `points` [row, dimension], and each row's."""
    centres = _spread_out(points, count, random)
    for _ in range(ROUNDS):
        members = np.eye(len(centres))[squared_distances(points, centres).argmin(axis=1)]
        sizes = members.sum(axis=0)
        centres = (members.T @ points)[sizes > 0] / sizes[sizes > 0, None]
    return centres, squared_distances(points, centres).argmin(axis=1)


def _spread_out(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """Greedy k-means++: rows are drawn by their squared distance from the centres so far."""
    picks = [int(random.integers(len(points)))]
    gaps = squared_distances(points, points[picks])[:, 0]
    while len(picks) < count and gaps.sum() > 0:
        drawn = random.choice(len(points), TRIED_STARTS, p=gaps / gaps.sum())
        left = np.minimum(gaps[:, None], squared_distances(points, points[drawn]))
        best = left.sum(axis=0).argmin()
        picks.append(int(drawn[best]))
        gaps = left[:, best]
    return points[picks]
