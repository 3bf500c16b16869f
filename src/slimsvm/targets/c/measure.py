"""Flash, stack and instructions of `model_predict` on a chip, with its answers checked there."""

from __future__ import annotations

import numpy as np

from slimsvm.errors import BudgetError
from slimsvm.model.encoder import float_bits
from slimsvm.model.front.program import Program
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats
from slimsvm.targets.c.answers import require_equal, require_results
from slimsvm.targets.c.chips import Board, Chip
from slimsvm.targets.c.measure_streams import measure_streams
from slimsvm.targets.c.measurement import Measurement as Measurement
from slimsvm.targets.probes import extreme_rows, rows_in_range, spread_rows

_INSTRUCTIONS_PER_ENTRY = 8
_FIXED_INSTRUCTIONS = 1000
"""With the above, a guess at a row's instructions, which says how many rows can be afforded."""
_ORDINARY_ROWS = 2, 32
"""The fewest and the most."""
_DRAWN_ROWS = 200
_SLOW_READINGS = -1e30, 1e30, -1e-30
"""They take the encoder's longer branches."""


def measure(model: IntegerModel, chip: Chip, X: Floats | None = None) -> Measurement:
    """Build the model for the chip, run it there, and check its answers.

    Ordinary rows are taken from X [row, feature], else drawn from the training range. For a model
    of recordings X is [sample, channel], else streams are made up. Raises BudgetError if the chip
    cannot hold the model.
    """
    compiler = chip.compiler
    if not chip.holds(model):
        inputs = f"{len(model.schema.features)} readings"
        if model.front_end:
            inputs = f"{Program(model.front_end).state_bytes:,} of state"
        raise BudgetError(
            f"the model, with {model.table_bytes:,} bytes of tables and {inputs}, does not fit on "
            f"the {chip.name}"
        )
    if model.front_end:
        return measure_streams(model, model.front_end, chip, X)
    board = chip.board(model)
    entries = model.vectors.size + model.weights.size
    affordable = chip.effort // (_INSTRUCTIONS_PER_ENTRY * entries + _FIXED_INSTRUCTIONS)
    count = int(np.clip(affordable, *_ORDINARY_ROWS))
    ordinary = spread_rows(model, rows_in_range(model, _DRAWN_ROWS) if X is None else X, count)
    rows = np.vstack([ordinary, extreme_rows(model, ordinary, count // 2)])
    encoded = [row.tobytes() for row in float_bits(rows)]

    classes, instructions = np.array([board.predict(row) for row in encoded]).T
    scores, flags = map(np.array, zip(*map(board.detail, encoded), strict=True))
    where = f"on the {chip.name}"
    require_equal(scores, model.score_batch(rows), "scores", where)
    require_equal(classes, model.class_indices(rows), "classes", where)
    require_equal(flags, model.flags(rows), "flags", where)
    decide_flash_bytes = None
    if model.has_results:
        require_results(np.array([board.decide(row) for row in encoded]), model, rows, where)
        decide_flash_bytes = chip.link(model, "model_decide").flash_bytes
    slowest, most = _slowest_row(model, board, rows[instructions.argmax()], tries=affordable)
    stack_bytes = max(board.stack_bytes(row) for row in (slowest, encoded[0]))
    return Measurement(
        target=chip.name,
        compiler=compiler.name,
        flags=" ".join(compiler.flags),
        flash_bytes=chip.link(model).flash_bytes,
        decide_flash_bytes=decide_flash_bytes,
        table_bytes=model.table_bytes,
        stack_bytes=stack_bytes,
        ram_bytes=stack_bytes,
        instructions=most,
        mean_instructions=round(instructions[: len(ordinary)].mean()),
        rows_checked=len(rows),
    )


def _slowest_row(model: IntegerModel, board: Board, row: Floats, tries: int) -> tuple[bytes, int]:
    """Climb from the slowest probe, one reading at a time.

    No vector is ever skipped, so rows differ only by a few short branches: the sign, the clipping
    and the knee of each reading, the kernel's cut-off, and the search for the winning class.
    """
    best = float_bits(row).copy()
    _, most = board.predict(best.tobytes())
    low, high = model.training_low, model.training_high
    changes = [
        (feature, bits)
        for feature in model.read_features
        for bits in float_bits(np.array([*_SLOW_READINGS, low[feature], high[feature]]))
    ]
    for feature, bits in changes[:tries]:
        trial = best.copy()
        trial[feature] = bits
        _, instructions = board.predict(trial.tobytes())
        if instructions > most:
            best = trial
            most = instructions
    return best.tobytes(), most
