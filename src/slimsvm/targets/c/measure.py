"""Flash, stack and instructions of `model_predict` on a chip, with its answers checked there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.errors import BudgetError
from slimsvm.model.encoder import float_bits
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats
from slimsvm.targets.c.answers import require_equal
from slimsvm.targets.c.chips import Board, Chip
from slimsvm.targets.probes import extreme_rows, rows_in_range, spread_rows


@dataclass(frozen=True)
class Measurement:
    target: str
    compiler: str
    flags: str
    flash_bytes: int
    """Code, tables, scaler and every linked helper."""
    table_bytes: int
    stack_bytes: int
    instructions: int
    """For the slowest row found."""
    mean_instructions: int
    """Over ordinary rows."""
    rows_checked: int


def measure(model: IntegerModel, chip: Chip, X: Floats | None = None) -> Measurement:
    """Ordinary rows are taken from X, else drawn from the training range."""
    compiler = chip.compiler
    if not chip.holds(model):
        raise BudgetError(
            f"the model, with {model.table_bytes:,} bytes of tables and "
            f"{len(model.schema.features)} readings, does not fit on the {chip.name}"
        )
    board = chip.board(model)
    affordable = chip.effort // (8 * (model.vectors.size + model.weights.size) + 1000)
    count = int(np.clip(affordable, 2, 32))
    ordinary = spread_rows(model, rows_in_range(model, 200) if X is None else X, count)
    rows = np.vstack([ordinary, extreme_rows(model, ordinary, count // 2)])
    encoded = [row.tobytes() for row in float_bits(rows)]

    classes, counts = np.array([board.predict(row) for row in encoded]).T
    scores, flags = map(np.array, zip(*map(board.detail, encoded), strict=True))
    where = f"on the {chip.name}"
    require_equal(scores, model.score_batch(rows), "scores", where)
    require_equal(classes, model.class_indices(rows), "classes", where)
    require_equal(flags, model.flags(rows), "flags", where)
    slowest, instructions = _slowest_row(model, board, rows[counts.argmax()], affordable)
    return Measurement(
        chip.name,
        compiler.name,
        " ".join(compiler.flags),
        chip.link(model).flash_bytes,
        model.table_bytes,
        max(board.stack_bytes(row) for row in (slowest, encoded[0])),
        instructions,
        round(counts[: len(ordinary)].mean()),
        len(rows),
    )


def _slowest_row(model: IntegerModel, board: Board, row: Floats, tries: int) -> tuple[bytes, int]:
    """Climb from the slowest probe, one reading at a time.

    No loop's length depends on the readings, so rows differ only by a few short branches: the
    sign, the clipping and the knee of each reading, the kernel's cut-off, and the arg-max.
    """
    best = float_bits(row).copy()
    most = board.predict(best.tobytes())[1]
    low, high = model.training_low, model.training_high
    changes = [
        (feature, bits)
        for feature in model.encoder.features
        for bits in float_bits(np.array([-1e30, 1e30, -1e-30, low[feature], high[feature]]))
    ]
    for feature, bits in changes[:tries]:
        trial = best.copy()
        trial[feature] = bits
        if (instructions := board.predict(trial.tobytes())[1]) > most:
            best, most = trial, instructions
    return best.tobytes(), most
