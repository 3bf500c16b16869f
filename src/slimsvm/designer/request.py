"""What the user asks of a design."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from slimsvm.data.noise import check_levels
from slimsvm.errors import InputError

DEFAULT_MAX_LOSS = 0.5


def parse_bytes(text: str) -> int:
    """ "900", "900B", "1.5kB", "2k" or "1MB". 1 kB is 1024 bytes."""
    match = re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) *(?:([km])i?)?(?:b|bytes?)?", text.strip(), re.I)
    if not match:
        raise InputError(f"{text!r} is not a flash size: write it as 900, 900B or 2kB")
    return int(float(match[1]) * 1024 ** " km".index((match[2] or " ").lower()))


@dataclass(frozen=True)
class Request:
    """Without a budget, the smallest model within `max_loss` points of the reference SVM is
    chosen. With budgets, the most accurate inside all of them, which must also meet `max_loss`
    if that is given."""

    max_loss: float | None = None
    flash: int | None = None
    max_vectors: int | None = None
    max_instructions: int | None = None
    target: str = "cortex-m0"
    balanced: bool = False
    seed: int = 0
    snr: float | None = None
    """With `adc_bits`, the noise that the sensor will add, to train and choose for."""
    adc_bits: int | None = None

    def __post_init__(self) -> None:
        if self.max_loss is not None and not 0 <= self.max_loss < math.inf:
            raise InputError(f"--max-loss must be 0 or more points, not {self.max_loss}")
        for option, value in self.budgets.items():
            if value < 1:
                raise InputError(f"{option} must be at least 1, not {value}")
        check_levels(self.snr, self.adc_bits)
        if self.seed < 0:
            raise InputError(f"--seed must be 0 or more, not {self.seed}")

    @property
    def budgets(self) -> dict[str, int]:
        given = {
            "--flash": self.flash,
            "--max-vectors": self.max_vectors,
            "--max-instructions": self.max_instructions,
        }
        return {option: value for option, value in given.items() if value is not None}
