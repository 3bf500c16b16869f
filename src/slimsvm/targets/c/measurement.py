"""What a model takes on a chip."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.runtime.record import Record


@dataclass(frozen=True, kw_only=True)
class Measurement(Record):
    """What `model_predict` takes on one chip, or for a model of recordings, `model_push`.

    Attributes
    ----------
    target, compiler, flags : The chip, and how the code was built for it.
    flash_bytes : Code, tables, scaler and every linked helper. For recordings, with `model_reset`.
    table_bytes : The tables' share of that.
    decide_flash_bytes : For `model_decide` in its place, if the model has that call.
    stack_bytes : At the deepest.
    ram_bytes : That, and for recordings the state.
    instructions : For the slowest row or push found.
    mean_instructions : Over ordinary rows, or over the pushes of ordinary samples that decide.
    instructions_per_sample : Over all pushes of ordinary samples. None for a model of rows.
    rows_checked : On so many rows or decisions, the chip gave Python's scores, classes and flags.
    """

    target: str
    compiler: str
    flags: str
    flash_bytes: int
    table_bytes: int
    decide_flash_bytes: int | None = None
    stack_bytes: int
    ram_bytes: int
    instructions: int
    mean_instructions: int
    instructions_per_sample: int | None = None
    rows_checked: int
