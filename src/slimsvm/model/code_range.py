"""The range of the codes that pass from the encoder, through the projection, to the kernel."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.model.c_arrays import CType
from slimsvm.model.fields import signed_range


@dataclass(frozen=True)
class CodeRange:
    """Signed codes, one for each dimension.

    Parameters
    ----------
    bits : The width of a code.
    limits : [dimension] the largest size that each code can have.
    central_bits : Vectors lie among the codes of so many bits. By default, among all.
    """

    bits: int
    limits: tuple[int, ...]
    central_bits: int | None = None

    @property
    def dimensions(self) -> int:
        """How many codes a row has."""
        return len(self.limits)

    @property
    def largest(self) -> int:
        """The largest code of this width."""
        return signed_range(self.bits)[1]

    @property
    def vector_code_bits(self) -> int:
        """The width of the codes among which vectors lie."""
        return self.central_bits or self.bits

    @property
    def zero(self) -> int:
        """What the C adds to each code of a point or a vector, so that vectors are unsigned."""
        return 1 << (self.vector_code_bits - 1)

    @property
    def signed_type(self) -> CType:
        """The C type of a code."""
        return CType.holding(-self.largest, self.largest)

    @property
    def point_type(self) -> CType:
        """The C type of a code plus `zero`."""
        return CType.holding(self.zero - self.largest, self.zero + self.largest)
