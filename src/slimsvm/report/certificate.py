"""A certificate as plain figures."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from slimsvm.precision.bounds import UNPROVEN, Certificate
from slimsvm.report.page import finite
from slimsvm.runtime.record import Record


@dataclass(frozen=True, eq=False, kw_only=True)
class Proof(Record):
    """What is proven of some rows' labels. Bits are those of a floating-point significand."""

    rows: int
    proven_bits: int | None
    """They keep every label. None if some row is too near a tie."""
    median_bits: int
    narrowest_format: str | None
    """Of the named formats that keep every label."""
    proven_rows: dict[str, int]
    """By named format."""
    range_bounds: dict[str, float | None]
    """By named format: the score's error for any input in the range. None on overflow."""
    integer_proven_rows: int | None
    """Rows on which an integer model provably gives its source's label."""
    integer_bound: float | None
    row_bits: list[int | None] = field(repr=False)

    @classmethod
    def of(cls, certificate: Certificate) -> Proof:
        """With None for all that is infinite or unproven, as JSON needs."""
        row_bits = certificate.row_bits
        return cls(
            rows=len(row_bits),
            proven_bits=certificate.proven_bits,
            median_bits=int(np.median(row_bits)),
            narrowest_format=certificate.narrowest_format,
            proven_rows=certificate.proven_rows,
            range_bounds=finite(certificate.range_bounds),
            integer_proven_rows=certificate.integer_proven_rows,
            integer_bound=finite(certificate.integer_bound),
            row_bits=[None if bits == UNPROVEN else bits for bits in row_bits.tolist()],
        )
