"""Rows that exercise every branch of the generated code."""

from __future__ import annotations

import numpy as np

from slimsvm.data.splits import rank_in_class
from slimsvm.model.input_map import expand
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints

_FLOAT32 = np.finfo(np.float32)
EXTREMES = np.array(
    [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-40, _FLOAT32.tiny, _FLOAT32.max, _FLOAT32.min]
)
_LARGEST_WHOLE = 2**31 - 1
"""Its negative is a plain constant in C, as the least int32_t is not."""
_DRAWN_ROWS = 200
_MOST_SPREAD_ROWS = 2000
"""An even sample of about so many is enough to find rows of each class."""
_BEYOND_RANGE = 3
"""The outer corners lie so many training ranges outside it."""
_SPOILT_SHARE = 0.1
"""Of a mixed row's readings, beside one on average."""
_LEAST_STEPS = 0.1, 0.1, 0.03, 0.03, 0.01, 0.01, 0.003, 0.003
"""For each round of made-up rows, the least share of the way from a vector to a random row."""


def rows_in_range(model: IntegerModel, count: int) -> Floats:
    """Seeded rows inside the training range, for when no real ones are at hand."""
    shape = (count, len(model.schema.features))
    return np.random.default_rng(0).uniform(model.training_low, model.training_high, shape)


def extreme_rows(model: IntegerModel, ordinary: Floats, mixed: int) -> Floats:
    """A row of each extreme value, the range's corners, and ordinary rows with extremes in them."""
    random = np.random.default_rng(0)
    features = ordinary.shape[1]
    low, high = model.training_low, model.training_high
    beyond = _BEYOND_RANGE * (high - low)
    corners = np.array([low, high, low - beyond, high + beyond])
    rows = ordinary[np.arange(mixed) % len(ordinary)]
    spoilt = random.random(rows.shape) < 1 / features + _SPOILT_SHARE
    rows = np.where(spoilt, random.choice(EXTREMES, rows.shape), rows)
    return np.vstack([np.repeat(EXTREMES[:, None], features, axis=1), corners, rows])


def spread_rows(model: IntegerModel, X: Floats, count: int) -> Floats:
    """Up to `count` of the rows, taken from each predicted class in turn."""
    X = X[:: 1 + len(X) // _MOST_SPREAD_ROWS]
    predicted = model.class_indices(X) % len(model.answer_labels)
    return X[np.lexsort((predicted, rank_in_class(predicted)))[:count]]


def _readings_at(model: IntegerModel, vectors: Floats) -> Floats:
    """[vector, used feature] readings that the input map takes to the vectors, or nearest them."""
    input_map = model.source.input_map
    z = vectors if input_map.offset is None else vectors - input_map.offset
    if input_map.matrix is not None:
        z = z @ np.linalg.pinv(input_map.matrix).T
    with np.errstate(all="ignore"):
        readings = np.nan_to_num(z / input_map.scale + input_map.centre)
    return readings if input_map.knee is None else expand(readings, input_map.knee)


def made_up_rows(model: IntegerModel) -> Floats:
    """Seeded rows in the training range, of every class that a few rounds of drawing can find.

    In many dimensions a random row is far from all vectors, and would test only the bias. So each
    row lies part of the way from a vector to a random row. None is a vector itself, since those of
    an imported model are training rows.
    """
    random = np.random.default_rng(0)
    landmarks = model.guard or model  # a guard turns away all that is far from its own vectors
    used = landmarks.encoder.features
    low, high = model.training_low, model.training_high
    found: list[Floats] = []
    reached = np.zeros(len(model.answer_labels), bool)
    for least_step in _LEAST_STEPS:
        rows = random.uniform(low, high, (_DRAWN_ROWS, len(low)))
        vectors = random.choice(landmarks.source.vectors, _DRAWN_ROWS)
        starts = np.clip(_readings_at(landmarks, vectors), low[used], high[used])
        steps = least_step ** random.random((_DRAWN_ROWS, 1))
        rows[:, used] = starts + steps * (rows[:, used] - starts)
        classes = model.class_indices(rows)
        found.append(rows[~reached[classes]])
        reached[classes] = True
        if reached.all():
            break
    return np.vstack(found)


def stored_rows(model: IntegerModel, X: Floats | None, count: int) -> tuple[Floats, int]:
    """Up to `count` rows for a self-test or a test bench, and how many ordinary ones come first.

    Those are taken from X, or made up if it is None. They fill half of the room, or up to three
    quarters if the classes need it. Extreme rows follow.
    """
    room = int(np.clip(model.rule.classes, count // 2, 3 * count // 4))
    ordinary = spread_rows(model, made_up_rows(model) if X is None else X, room)
    mixed = (count - room) // 2
    # Mixed rows first, then NaN, the infinities, ...: a short test keeps the telling ones.
    extremes = np.roll(extreme_rows(model, ordinary, mixed), mixed, axis=0)
    return np.vstack([ordinary, extremes])[:count], len(ordinary)


def whole_rows(model: IntegerModel, rows: Floats, count: int) -> Ints:
    """Up to `count` of the `rows` [row, feature] as int32_t readings.

    They are taken from each class in turn, but the last has the largest readings of either sign.
    """
    rounded = np.rint(np.clip(np.nan_to_num(rows), -_LARGEST_WHOLE, _LARGEST_WHOLE))
    _, first_copies = np.unique(rounded, axis=0, return_index=True)
    spread = spread_rows(model, rounded[np.sort(first_copies)], count - 1)
    largest = np.resize([-_LARGEST_WHOLE, _LARGEST_WHOLE], rows.shape[1])
    return np.vstack([spread, largest]).astype(np.int64)
