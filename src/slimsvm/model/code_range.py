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
    """

    bits: int
    limits: tuple[int, ...]

    @property
    def dimensions(self) -> int:
        """How many codes a row has."""
        return len(self.limits)

    @property
    def largest(self) -> int:
        """The largest code of this width."""
        return signed_range(self.bits)[1]

    @property
    def zero(self) -> int:
        """What the C adds to each code of a point, so that points are unsigned."""
        return self.largest + 1

    @property
    def signed_type(self) -> CType:
        """The C type of a code."""
        return CType.holding(-self.largest, self.largest)

    @property
    def unsigned_type(self) -> CType:
        """The C type of a code plus `zero`."""
        return CType.holding(0, self.largest + self.zero)
