"""The C's `model_result_t`, as Python must give it and as the chips lay it out."""

from __future__ import annotations

import numpy as np

from slimsvm.model.answers import Answers
from slimsvm.runtime.arrays import Ints

RESULT_COLUMNS = "classes", "flags", "confidences", "novelties"
"""In the order in which the drivers and the self-test give them."""


def result_table(answers: Answers, flags: Ints) -> Ints:
    """[row, column] Python's results."""
    return np.column_stack([answers.classes, flags, answers.confidence, answers.novelty])


def result_type(int_bytes: int) -> np.dtype[np.void]:
    """The struct on a chip whose int has so many bytes. Those of two bytes need no padding."""
    members = [
        ("classes", f"<i{int_bytes}"),
        ("confidences", "u1"),
        ("novelties", "<u2"),
        ("flags", f"<u{int_bytes}"),
    ]
    return np.dtype(members, align=int_bytes > 2)


RESULT_32, RESULT_AVR = result_type(4), result_type(2)


def unpacked(struct: bytes, layout: np.dtype[np.void]) -> list[int]:
    """One row of a `result_table`, from the bytes of a result."""
    (result,) = np.frombuffer(struct, layout)
    return [int(result[column]) for column in RESULT_COLUMNS]
