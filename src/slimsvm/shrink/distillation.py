"""What the small model learns from: real rows, and made-up ones that the reference SVM labels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.prices import Prices
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.shrink.augmentation import group_shifts, interpolated_rows
from slimsvm.shrink.descent import BATCH
from slimsvm.shrink.quota import Quota

MADE_UP_PER_REAL = 2
MADE_UP_PER_SUPPORT = 14
"""The more support vectors the reference has, the more rows it takes to show its boundary."""
FEWEST_MADE_UP, WIDE_MADE_UP, MADE_UP_READINGS = 14_000, 6000, 1_000_000
"""The fewest are the first of these, or down to the second where their readings would pass the
third. With fewer, the larger networks learn them by heart."""
FEWEST_REAL = 4000
"""Fewer real rows are repeated."""
MOST_MADE_UP = 60_000
NOISY_ROWS = 16_000
"""Rows that get noise are repeated up to this many, so that no one draw of it is learnt."""
RARE_SHARE = 0.1
"""A class is drawn at least this often, relative to an even share, however few rows it has."""
LABEL_TRUST = 0.7
"""The label's share in a real row's target. The rest is the reference's opinion."""
TYPICAL_LOGIT = 6.0
"""The log-odds that the reference's median margin stands for."""
QUOTA_ROWS = 20_000
"""The most rows on which the reference's answers are counted."""
SAMPLE_ROWS = 3000
"""Enough of the examples for a least-squares fit or a clustering."""
LEAST_MARGIN = 1e-12
"""Added to the median margin, which is 0 if the reference ties on most rows."""


class Fidelity(Enum):
    """What the small model is held to."""

    LABELS = auto()
    """The labels, helped by the reference's opinion."""
    ANSWERS = auto()
    """The reference alone. Labels would pull the boundary away from where it has it."""
    SHARES = auto()
    """As ANSWERS, and each class must be predicted as often as the reference predicts it."""


@dataclass(frozen=True, eq=False)
class DistillationSet:
    """The examples that a small model is fitted to: shuffled batches of rows with soft targets."""

    reference: KernelModel
    """The teacher, whose opinion the targets hold."""
    input_map: InputMap
    """The small model's, before its gains. It has no matrix, and the reference's knees."""
    rows: Floats
    """[batch, feature, BATCH], through that map."""
    targets: Floats
    """[batch, class, BATCH] probabilities."""
    quota: Quota | None = None
    """Only with `Fidelity.SHARES`."""
    prices: Prices | None = None
    """Of the input map's features, if the chip must compute them."""

    def sample(self, count: int) -> tuple[Floats, Floats]:
        """Rows [row, feature] and targets [row, class] of the first batches that hold `count`.

        The batches are shuffled, so this is a random sample, and the same one at every call.
        """
        batches = math.ceil(count / BATCH)
        return _unbatched(self.rows[:batches]), _unbatched(self.targets[:batches])


def _batched(array: Floats, order: Ints) -> Floats:
    """[row, column] as float32 [batch, column, BATCH], with `order` [batch, BATCH] the rows."""
    return np.ascontiguousarray(array.astype(np.float32)[order].transpose(0, 2, 1))


def _unbatched(batches: Floats) -> Floats:
    return np.concatenate(batches, axis=1).T.astype(np.float64)


def _draw(chances: Floats, count: int, random: np.random.Generator) -> Ints:
    """Systematic sampling: each row comes up as near to its expected number of times as can be."""
    marks = (np.arange(count) + random.random()) / count
    return np.searchsorted(np.cumsum(chances / chances.sum()), marks).clip(max=len(chances) - 1)


def _chances(data: Dataset) -> Floats:
    """[row] in proportion to the rows' weights, and raised for the rare classes."""
    class_shares = np.bincount(data.y, data.weights, data.classes) / data.weights.sum()
    boosts: Floats = np.maximum(1, RARE_SHARE / data.classes / class_shares[data.y])
    return data.weights * boosts


def _made_up(
    data: Dataset, points: Floats, origins: Ints, limit: Floats | None, random: np.random.Generator
) -> Floats:
    """A new point near each of `points[origins]`. With groups, half move as a new group might."""
    made_up = interpolated_rows(points, data.y, origins, random)
    # Straying past the training range would teach the reference's guesses there.
    made_up = np.clip(made_up, points.min(axis=0), points.max(axis=0))
    if data.groups is not None:
        half = len(made_up) // 2
        made_up[:half] += group_shifts(points, data.y, data.groups, count=half, random=random)
        if limit is not None:
            made_up = np.clip(made_up, -limit, limit)
    return made_up


def _soft_targets(margins: Floats, labels: Ints, label_trust: float) -> Floats:
    """[row, class] probabilities from the reference's margins. The rows with labels come first."""
    real = len(labels)
    typical = np.median(np.abs(margins[:real].max(axis=1))) + LEAST_MARGIN
    # The winner's margin and its rival's are opposite, so they lie two margins apart.
    sharpness = TYPICAL_LOGIT / 2 / typical
    odds = np.exp((margins - margins.max(axis=1, keepdims=True)) * sharpness)
    targets: Floats = odds / odds.sum(axis=1, keepdims=True)
    targets[:real] *= 1 - label_trust
    targets[np.arange(real), labels] += label_trust
    return targets


def prepare(
    reference: KernelModel,
    data: Dataset,
    random: np.random.Generator,
    input_map: InputMap | None = None,
    jobs: int | None = 1,
    fidelity: Fidelity = Fidelity.LABELS,
) -> DistillationSet:
    """The distillation set for a reference model and its training rows.

    Parameters
    ----------
    reference : The teacher.
    data : The real rows, which are drawn by their weights.
    random : For the noise, the made-up rows and the order.
    input_map : The small model's, with no matrix. By default it is the reference's.
    jobs : Threads on which the reference scores the rows; None for every core.
    fidelity : What the small model is held to.
    """
    input_map = input_map or reference.input_map
    real_rows = len(data)
    if data.noise:
        draws = math.ceil(NOISY_ROWS / real_rows)
        data = data.take(np.tile(np.arange(real_rows), draws)).observed(random)
    points = input_map(data.X)

    chances = _chances(data)
    wanted = max(MADE_UP_PER_REAL * real_rows, MADE_UP_PER_SUPPORT * len(reference.vectors))
    fewest = min(FEWEST_MADE_UP, max(WIDE_MADE_UP, MADE_UP_READINGS // points.shape[1]))
    made_up_count = int(np.clip(wanted, fewest, MOST_MADE_UP))
    real = _draw(chances, max(len(data), FEWEST_REAL), random)
    made_up_count += -(made_up_count + len(real)) % BATCH  # to fill the last batch
    origins = random.permutation(_draw(chances, made_up_count, random))
    rows = np.vstack([points, _made_up(data, points, origins, input_map.limit, random)])

    def margins_of(batch: Floats) -> Floats:
        if input_map is not reference.input_map:
            batch = reference.input_map(input_map.readings_of(batch, resting=data.X[0]))
        return reference.rule.margins(reference.score_points(batch))

    margins = reference.in_batches(margins_of, rows, jobs)
    label_trust = LABEL_TRUST if fidelity is Fidelity.LABELS else 0.0
    targets = _soft_targets(margins, data.y, label_trust)

    drawn = np.r_[real, len(data) + np.arange(made_up_count)]
    order = random.permutation(drawn).reshape(-1, BATCH)
    quota = None
    if fidelity is Fidelity.SHARES:
        counted = random.permutation(len(data))[:QUOTA_ROWS]
        answers = reference.class_indices(data.X[counted], jobs)
        quota = Quota(points[counted], np.bincount(answers, minlength=data.classes))
    return DistillationSet(
        reference=reference,
        input_map=input_map,
        rows=_batched(rows, order),
        targets=_batched(targets, order),
        quota=quota,
    )
