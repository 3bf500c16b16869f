"""What the small model learns from: real rows, and made-up ones that the reference SVM labels."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.model.decision import RuleKind
from slimsvm.model.input_map import InputMap, expand
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.shrink.descent import BATCH

FEWEST_MADE_UP, MOST_MADE_UP = 6000, 60_000
NOISY_ROWS = 16_000
RARE_SHARE = 0.1
"""A class is drawn at least this often, relative to an even share, however few rows it has."""
LABEL_TRUST = 0.75
"""The label's share in a real row's target. The rest is the reference's opinion."""
TYPICAL_LOGIT = 5.0
"""The log-odds that the reference's median margin stands for."""
QUOTA_ROWS = 20_000


class Fidelity(Enum):
    """What the small model is held to."""

    LABELS = auto()
    """The labels, helped by the reference's opinion."""
    ANSWERS = auto()
    """The reference alone. Labels would pull the boundary away from where it has it."""
    SHARES = auto()
    """As ANSWERS, and each class must be predicted as often as the reference predicts it."""


@dataclass(frozen=True, eq=False)
class Quota:
    """How often the reference predicts each class on real rows."""

    rows: Floats
    """[row, feature], through the small model's input map."""
    counts: Ints
    """[class]"""


@dataclass(frozen=True, eq=False)
class DistillationSet:
    reference: KernelModel
    input_map: InputMap
    """The small model's, before its gains. It has no matrix, and the reference's knees."""
    rows: Floats
    """[batch, feature, BATCH], through that map."""
    targets: Floats
    """[batch, score, BATCH] class probabilities; for two classes, the second's."""
    real_rows: int
    quota: Quota | None = None

    def sample(self, count: int) -> tuple[Floats, Floats]:
        """The first rows and their targets, each [row, ...]. The order is random."""
        batches = -(-count // BATCH)
        rows, targets = (
            np.concatenate(array[:batches], axis=1).T.astype(np.float64)
            for array in (self.rows, self.targets)
        )
        return rows, targets


def class_margins(model: KernelModel, scores: Floats) -> Floats:
    """[row, class] each class's score against its strongest rival."""
    if model.rule.kind is RuleKind.SIGN:
        return np.hstack([-scores, scores])
    if model.rule.kind is RuleKind.LARGEST:
        ranked = np.sort(scores, axis=1)
        return scores - np.where(scores == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    first, second = np.triu_indices(model.rule.classes, 1)
    return np.column_stack(
        [
            np.hstack([scores[:, first == label], -scores[:, second == label]]).min(axis=1)
            for label in range(model.rule.classes)
        ]
    )


def _draw(chances: Floats, count: int, random: np.random.Generator) -> Ints:
    """Systematic sampling: each row comes up as near to its expected number of times as can be."""
    marks = (np.arange(count) + random.random()) / count
    return np.searchsorted(np.cumsum(chances / chances.sum()), marks).clip(max=len(chances) - 1)


def _made_up(points: Floats, origins: Ints, random: np.random.Generator) -> Floats:
    """Rows part of the way to a near row, each feature by its own share of the way.

    The near row is the nearest of a few random ones, which keeps the cost linear in the rows.
    """
    made, rivals = points[origins], min(len(points), int(np.clip(len(points) // 32, 8, 256)))
    for start in range(0, len(made), 32):
        own = made[start : start + 32]
        others = points[random.integers(len(points), size=rivals)]
        partner = others[((others**2).sum(axis=1) - 2 * own @ others.T).argmin(axis=1)]
        share = random.uniform(-0.1, 0.6, (len(own), 1)) + random.normal(0, 0.25, own.shape)
        own += share * (partner - own)
    return made


def _group_shifts(
    points: Floats, y: Ints, groups: Ints, count: int, random: np.random.Generator
) -> Floats:
    """Random mixtures of the ways in which a group's rows of one class differ from all of them.

    A new subject or batch will lie where no training row does. The small model has no reason to
    follow the reference there unless it is shown such places.
    """
    cell = np.unique(groups * (y.max() + 1) + y, return_inverse=True)[1]

    def means(of: Ints) -> Floats:
        sums = np.zeros((of.max() + 1, points.shape[1]))
        np.add.at(sums, of, points)
        return np.asarray(sums / np.bincount(of).clip(1)[:, None])

    by_cell, by_class = means(cell), means(y)
    shifts = np.zeros((count, points.shape[1]))
    for row in random.integers(len(y), size=(3, count)):
        shifts += random.normal(0, 0.6, (count, 1)) * (by_cell[cell[row]] - by_class[y[row]])
    return shifts


def prepare(
    reference: KernelModel,
    data: Dataset,
    random: np.random.Generator,
    input_map: InputMap | None = None,
    jobs: int | None = 1,
    fidelity: Fidelity = Fidelity.LABELS,
) -> DistillationSet:
    """Lessons from the rows of `data`, drawn by their weights, and from the reference.

    `input_map` is the small model's, by default the reference's.
    """
    input_map = input_map or reference.input_map
    real_rows = len(data)
    if data.noise:  # each row many times, so that no one draw of the noise is learnt
        draws = -(-NOISY_ROWS // real_rows)
        data = data.take(np.tile(np.arange(real_rows), draws)).observed(random)
    points = input_map(data.X)
    totals = np.bincount(data.y, data.weights, data.classes) / data.weights.sum()
    chances = data.weights * np.maximum(1, RARE_SHARE / data.classes / totals[data.y])
    extra = int(np.clip(2 * real_rows, FEWEST_MADE_UP, MOST_MADE_UP))
    real = _draw(chances, max(len(data), extra // 2), random)
    extra += -(extra + len(real)) % BATCH
    made_up = _made_up(points, random.permutation(_draw(chances, extra, random)), random)
    # Straying past the training range would teach the reference's guesses there.
    made_up = np.clip(made_up, points.min(axis=0), points.max(axis=0))
    if data.groups is not None:
        shifted = made_up[: extra // 2]
        shifted += _group_shifts(points, data.y, data.groups, len(shifted), random)
        if (limit := input_map.limit) is not None:
            made_up = np.clip(made_up, -limit, limit)

    resting = data.X[0]  # for the features that never vary

    def margins_of(batch: Floats) -> Floats:
        if input_map is not reference.input_map:
            raw = np.tile(resting, (len(batch), 1))
            used = batch / input_map.scale + input_map.centre
            raw[:, input_map.features] = (
                used if input_map.knee is None else expand(used, input_map.knee)
            )
            batch = reference.input_map(raw)
        return class_margins(reference, reference.score_points(batch))

    rows = np.vstack([points, made_up])
    margins = reference.in_batches(margins_of, rows, jobs)
    typical = np.median(np.abs(margins[: len(data)].max(axis=1))) + 1e-12
    odds = np.exp((margins - margins.max(axis=1, keepdims=True)) * (TYPICAL_LOGIT / 2 / typical))
    targets = odds / odds.sum(axis=1, keepdims=True)
    label_trust = LABEL_TRUST if fidelity is Fidelity.LABELS else 0.0
    targets[: len(data)] *= 1 - label_trust
    targets[np.arange(len(data)), data.y] += label_trust

    order = random.permutation(np.r_[real, len(data) + np.arange(extra)]).reshape(-1, BATCH)
    rows, targets = (
        np.ascontiguousarray(array.astype(np.float32)[order].transpose(0, 2, 1))
        for array in (rows, targets[:, 1:] if data.classes == 2 else targets)
    )
    quota = None
    if fidelity is Fidelity.SHARES:
        counted = random.permutation(len(data))[:QUOTA_ROWS]
        answers = reference.class_indices(data.X[counted], jobs)
        quota = Quota(points[counted], np.bincount(answers, minlength=data.classes))
    return DistillationSet(reference, input_map, rows, targets, real_rows, quota)
