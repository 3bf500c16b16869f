"""How tables lie in a chip's memory, in the narrowest C types that hold them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.runtime.arrays import Ints

BYTE_BITS = 8
_TYPE_BITS = 8, 16, 32, 64
_LEAST_SUM_BITS = 32


@dataclass(frozen=True)
class CType:
    """One of stdint.h's exact-width integers. As text it is that type's name."""

    bits: int
    signed: bool

    @classmethod
    def holding(cls, least: int, most: int) -> CType:
        """The narrowest type for the values from `least` to `most`."""
        signed = least < 0
        needed = int(most).bit_length()
        if signed:
            needed = 1 + max(needed, (-int(least) - 1).bit_length())
        return cls(next(bits for bits in _TYPE_BITS if bits >= needed), signed)

    @classmethod
    def for_sums(cls, least: int, most: int) -> CType:
        """As `holding`, but of 32 bits or more, so that C promotes it to no other type."""
        narrowest = cls.holding(least, most)
        return cls(max(narrowest.bits, _LEAST_SUM_BITS), narrowest.signed)

    @property
    def bytes(self) -> int:
        """The size of one value."""
        return self.bits // BYTE_BITS

    def __str__(self) -> str:
        return f"int{self.bits}_t" if self.signed else f"uint{self.bits}_t"


@dataclass(frozen=True, eq=False)
class CArray:
    """A constant table in flash.

    Parameters
    ----------
    name : Its name in the C, after the model's prefix.
    values : [entry] or [row, entry].
    comment : The line above it, if any. It must hold no text of the user's.
    packed : Whether each entry is a byte of several fields, and so reads best in hexadecimal.
    """

    name: str
    values: Ints
    comment: str = ""
    packed: bool = False

    @property
    def type(self) -> CType:
        """The type of an entry."""
        return CType.holding(int(self.values.min()), int(self.values.max()))

    @property
    def bytes(self) -> int:
        """The size of the whole table."""
        return self.values.size * self.type.bytes


@dataclass(frozen=True, eq=False)
class CRecords:
    """A constant table of structs, less the members that need no storing.

    Parameters
    ----------
    name : Its name in the C, after the model's prefix.
    settings : [record] the values of each member, by its name; for an array, [record, element].
    counting : The members that are left out if they equal the record's index.
    always : The members that are stored even if all their values are equal.
    """

    name: str
    settings: dict[str, Ints]
    counting: tuple[str, ...] = ()
    always: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.settings.values())))

    @cached_property
    def counted(self) -> set[str]:
        """The members that do equal the index."""
        indices = np.arange(len(self))
        return {name for name in self.counting if np.array_equal(self.settings[name], indices)}

    @cached_property
    def shared(self) -> dict[str, int]:
        """The other members that all records share, which the C has as constants."""
        return {
            name: int(values.flat[0])
            for name, values in self.settings.items()
            if name not in (*self.counted, *self.always) and np.min(values) == np.max(values)
        }

    @cached_property
    def members(self) -> list[CArray]:
        """Those that are stored, widest first."""
        stored = [
            CArray(name, values)
            for name, values in self.settings.items()
            if len(values) and name not in self.counted and name not in self.shared
        ]
        return sorted(stored, key=lambda member: -member.type.bits)

    @property
    def bytes(self) -> int:
        """The size of the whole table. A record is padded to a multiple of its widest member."""
        if not self.members:
            return 0
        size = sum(member.bytes for member in self.members) // len(self)
        padding = -size % self.members[0].type.bytes
        return (size + padding) * len(self)


def pack(fields: Ints, *, bits: int, filler: int) -> Ints:
    """Unsigned fields [row, column] of 1, 2 or 4 `bits` to [row, byte], padded with `filler`.

    With s bytes a row, byte b holds columns b, s + b, 2 s + b, ... from its top bits down, so that
    four bytes yield four neighbouring columns.
    """
    per_byte = BYTE_BITS // bits
    padding = -fields.shape[1] % per_byte
    padded = np.pad(fields, ((0, 0), (0, padding)), constant_values=filler)
    planes = padded.reshape(len(padded), per_byte, -1)
    shifts = np.arange(BYTE_BITS - bits, -1, -bits)
    return np.asarray((planes << shifts[:, None]).sum(axis=1))
