"""The number grid that a real-valued model is rounded to."""

from __future__ import annotations

import math
from dataclasses import dataclass

from slimsvm.model.fields import signed_range


@dataclass(frozen=True)
class Widths:
    """Bits in each table. With `octave_bits`, they fix the size of one code in the kernel's space:
    the Gaussian halves over a squared distance of 2^octave_bits codes."""

    code_bits: int = 8
    vector_bits: int = 8
    weight_bits: int = 8
    matrix_bits: int = 8
    gain_bits: int = 7
    index_bits: int = 4
    blend_bits: int = 0
    entry_bits: int = 8
    octave_bits: int | None = None
    """None lets the codes just cover the training rows and the vectors."""
    weight_step: float | None = None
    """None lets the weights' codes just cover the largest weight."""

    @property
    def code_limit(self) -> int:
        return signed_range(self.code_bits)[1]


def code_unit(gamma: float, octave_bits: int) -> float:
    return math.sqrt(math.log(2) / gamma / 2**octave_bits)
