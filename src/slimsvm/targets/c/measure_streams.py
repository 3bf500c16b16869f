"""Flash, RAM and instructions of `model_push` on a chip, with its answers checked there."""

from __future__ import annotations

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.targets.c.answers import require_decisions
from slimsvm.targets.c.chips import Chip
from slimsvm.targets.c.measurement import Measurement
from slimsvm.targets.c.stream_boards import StreamRun
from slimsvm.targets.streams import EXTREME_STREAMS, ordinary_streams, stream_length

_MOST_ORDINARY_STREAMS = 4
_INSTRUCTIONS_PER_SIGNAL = 10
_FIXED_INSTRUCTIONS = 200
"""With the above, a guess at a push's effort, which says how many streams can be afforded."""


def measure_streams(
    model: IntegerModel, front_end: FrontEnd, chip: Chip, X: Floats | None
) -> Measurement:
    """As `measure`, for a model of recordings that the chip holds. X is [sample, channel]."""
    effort = _FIXED_INSTRUCTIONS + _INSTRUCTIONS_PER_SIGNAL * len(front_end.signals)
    is_one_hop = front_end.hop == front_end.window
    length = front_end.window if is_one_hop else stream_length(front_end)
    affordable = max(1, chip.effort // (effort * length))
    ordinary = _ordinary_samples(
        model, front_end, X, length, min(affordable, _MOST_ORDINARY_STREAMS)
    )
    extreme = [
        stream.samples(front_end.sampler, front_end.window)
        for stream in EXTREME_STREAMS[: affordable + 1]
    ]
    board = chip.stream_board(model)
    runs = []
    for samples in (*ordinary, *extreme):
        runs.append(board.run(samples))
        require_decisions(runs[-1].answers, model, model.decisions(samples), f"on the {chip.name}")

    usual = runs[: len(ordinary)]
    deciding = np.concatenate([run.instructions[run.answers[:, 0]] for run in usual])
    steady = np.concatenate([_whole_hops(run, front_end) for run in usual])
    stack_bytes = max(run.stack_bytes for run in runs)
    return Measurement(
        target=chip.name,
        compiler=chip.compiler.name,
        flags=" ".join(chip.compiler.flags),
        flash_bytes=chip.link(model).flash_bytes,
        table_bytes=model.table_bytes,
        stack_bytes=stack_bytes,
        ram_bytes=board.state_bytes + stack_bytes,
        instructions=max(int(run.instructions.max()) for run in runs),
        mean_instructions=round(deciding.mean()),
        instructions_per_sample=round(steady.mean()),
        rows_checked=sum(len(run.answers) for run in runs),
    )


def _ordinary_samples(
    model: IntegerModel, front_end: FrontEnd, X: Floats | None, length: int, count: int
) -> list[Floats]:
    """Up to `count` streams of `length` samples: from all over X, repeated if short, or made up."""
    if X is None:
        streams = ordinary_streams(model, front_end, count)
        return [stream.samples(front_end.sampler, length) for stream in streams]
    samples = front_end.samples(X)
    if len(samples) < front_end.window:
        raise InputError(f"X has {len(samples)} samples, and a window takes {front_end.window}")
    starts = np.unique(np.linspace(0, max(0, len(samples) - length), count).astype(int))
    return [samples.take(start + np.arange(length), axis=0, mode="wrap") for start in starts]


def _whole_hops(run: StreamRun, front_end: FrontEnd) -> Ints:
    """The instructions of the pushes from one decision to another, or else of all."""
    after_first = run.instructions[front_end.window :]
    return after_first if len(after_first) else run.instructions
