"""Moving a one-class model's vectors, so that strange rows outrank normal ones.

A row's score is s = min over v of log(|W x - V_v|^2 + 1) + w_v. The loss is the logistic one on
s(strange) - s(normal), over all pairs in a batch, which stands in for the area under the ROC curve.
The minimum is softened in the gradient, so that nearly nearest vectors learn too.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.runtime.arrays import Floats

BATCH = 96
"""Normal rows in one step, and as many strange ones."""
SOFTNESS = 4
RANKING_SHARPNESS = 4
VECTOR_RATE = 0.035
"""In steps of the vectors' grid."""
WEIGHT_RATE = 0.005
MATRIX_RATE = 0.01
"""Of each row's diagonal entry."""
LEAST_KEPT_GAIN = 0.4
"""No feature's own gain falls below this share, so that the model stays alert to it."""
MEAN_KEPT, SQUARE_KEPT = 0.9, 0.99
"""Adam's betas."""
EPSILON = 1e-8


@dataclass(frozen=True, eq=False)
class Cover:
    """A one-class model while it is being fitted, in steps of its vectors' grid."""

    matrix: Floats
    """[feature, feature] W, whose zeros stay."""
    vectors: Floats
    """[vector, feature]"""
    log_weights: Floats
    """[vector]"""


def _gradients(cover: Cover, rows: Floats) -> tuple[Floats, Floats, Floats]:
    """By the cover's three fields, for `rows` of which the first half are the normal ones."""
    points = rows @ cover.matrix.T
    distances = points @ (-2 * cover.vectors.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", cover.vectors, cover.vectors)
    distances = distances.clip(min=0) + 1
    logs = np.log(distances) + cover.log_weights
    scores = logs.min(axis=1)
    shares = np.exp(SOFTNESS * (scores[:, None] - logs).clip(min=-4))
    shares /= shares.sum(axis=1, keepdims=True)

    leads = scores[BATCH:, None] - scores[:BATCH]
    misranked = 0.5 - 0.5 * np.tanh(RANKING_SHARPNESS / 2 * leads)
    by_log = np.r_[misranked.mean(axis=0), -misranked.mean(axis=1)][:, None] * shares
    pulls = 2 * by_log / distances
    by_point = pulls.sum(axis=1)[:, None] * points - pulls @ cover.vectors
    by_vector = pulls.sum(axis=0)[:, None] * cover.vectors - pulls.T @ points
    return by_point.T @ rows, by_vector, by_log.sum(axis=0)


def descend(
    start: Cover,
    normal: Floats,
    strange: Floats,
    *,
    steps: int,
    levels: tuple[int, int],
    on_grid: bool,
    random: np.random.Generator,
) -> Cover:
    """Improve a cover with Adam.

    Parameters
    ----------
    start : The cover to improve.
    normal, strange : [row, feature]
    steps : How many batches to learn from.
    levels : The least and the greatest entry of a vector.
    on_grid : Whether the matrix stays, and vectors are rounded in the forward pass.
    random : For the batches.
    """
    fields = [each.astype(np.float32) for each in (start.matrix, start.vectors, start.log_weights)]
    matrix, vectors, _ = fields
    cover = Cover(*fields)
    gains = np.diag(matrix).copy()
    matrix_rates = np.where(matrix != 0, np.float32(0 if on_grid else MATRIX_RATE), 0)
    rates = matrix_rates * gains[:, None], VECTOR_RATE, WEIGHT_RATE
    means = [np.zeros_like(field) for field in fields]
    squares = [np.zeros_like(field) for field in fields]
    rows = np.vstack([normal, strange]).astype(np.float32)
    batches = np.hstack(
        [
            random.integers(len(normal), size=(steps, BATCH)),
            random.integers(len(normal), len(rows), size=(steps, BATCH)),
        ]
    )
    for step, batch in enumerate(batches):
        seen = replace(cover, vectors=np.rint(vectors)) if on_grid else cover
        pace = (1 - step / steps) * (1 - SQUARE_KEPT ** (step + 1)) ** 0.5
        for at, gradient in enumerate(_gradients(seen, rows[batch])):
            means[at] += (1 - MEAN_KEPT) * (gradient - means[at])
            squares[at] += (1 - SQUARE_KEPT) * (gradient**2 - squares[at])
            fields[at] -= rates[at] * pace * means[at] / (np.sqrt(squares[at]) + EPSILON)
        np.clip(vectors, *levels, out=vectors)
        np.fill_diagonal(matrix, np.maximum(np.diag(matrix), LEAST_KEPT_GAIN * gains))
    return Cover(*(field.astype(np.float64) for field in fields))
