"""How a model's tables lie in memory, and the narrowest C types that its proven ranges allow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.model.decision import RuleKind
from slimsvm.model.encoder import NO_KNEE
from slimsvm.model.fraction import EXP_TERMS
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel import KernelKind
from slimsvm.model.wide_model import WideModel
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True)
class CType:
    bits: int
    signed: bool

    @classmethod
    def holding(cls, least: int, most: int, from_bits: int = 8) -> CType:
        signed = least < 0
        needed = max(int(most).bit_length(), (-int(least) - 1).bit_length() * signed) + signed
        return cls(next(bits for bits in (8, 16, 32, 64) if bits >= max(needed, from_bits)), signed)

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}_t"


@dataclass(frozen=True)
class Array:
    values: Ints

    @property
    def type(self) -> CType:
        return CType.holding(int(self.values.min()), int(self.values.max()))

    @property
    def bytes(self) -> int:
        return self.values.size * self.type.bits // 8


def pack(fields: Ints, bits: int, filler: int) -> Ints:
    """Unsigned [row, column] fields to bytes. With s bytes a row, byte b holds columns b, s + b,
    2 s + b, ... from its top bits down, so that four bytes yield four neighbouring columns."""
    per_byte = 8 // bits
    fields = np.pad(fields, ((0, 0), (0, -fields.shape[1] % per_byte)), constant_values=filler)
    planes = fields.reshape(len(fields), per_byte, -1)
    return np.asarray((planes << np.arange(8 - bits, -1, -bits)[:, None]).sum(axis=1))


class Layout:
    """Points, and vectors that they are subtracted from, are unsigned: `zero` is added."""

    def __init__(self, model: IntegerModel) -> None:
        encoder, self.model = model.encoder, model
        self.zero = model.code_limit + 1
        self.point_type = CType.holding(0, 2 * self.zero - 1)
        self.code_type = CType.holding(-model.code_limit, model.code_limit)
        # The type must also be wider than the shift that takes whole octaves from a distance.
        self.wide = isinstance(model, WideModel)
        octave = 1 if self.wide else 1 << model.activation.octave_bits
        self.distance_type = CType.holding(0, max(model.largest_distance, octave), 32)
        self.score_type = CType.holding(-model.largest_score, model.largest_score, 32)

        columns = {
            "offset": encoder.offset,
            "gain": encoder.gain,
            "exponent": encoder.exponent,
            "knee": encoder.knee,
            "limit": encoder.limit,
            "reading": encoder.features,
        }
        self.has_knees = bool(np.any(encoder.knee != NO_KNEE))
        if not self.has_knees:
            del columns["knee"]
        if np.array_equal(encoder.features, np.arange(len(encoder.features))):
            del columns["reading"]
        self.constants = {name: int(v[0]) for name, v in columns.items() if np.all(v == v[0])}
        """Per-feature settings that all features share, and so need no table."""
        varying = {name: Array(v) for name, v in columns.items() if name not in self.constants}
        self.fields = dict(sorted(varying.items(), key=lambda item: -item[1].type.bits))

        self.field_bits = next((bits for bits in (1, 2, 4) if model.vector_bits <= bits), 0)
        """Bits that a packed vector entry takes; 0 if entries are whole codes."""
        if not model.by_distance:
            self.field_bits, self.vectors = 0, Array(model.vectors)
        elif self.field_bits and encoder.code_bits >= self.field_bits:
            shift = encoder.code_bits - self.field_bits
            fields = (model.vector_codes + self.zero) >> shift
            self.vectors = Array(pack(fields, self.field_bits, self.zero >> shift))
        else:
            self.field_bits, self.vectors = 0, Array(model.vector_codes + self.zero)
        self.planes = 8 // (self.field_bits or 8)
        self.stride = self.vectors.values.shape[1]

        self.packed_weights = (
            model.weight_bits <= 4 and model.rule.kind is RuleKind.LARGEST and not self.wide
        )
        self.matrix = None if model.projection is None else Array(model.projection.matrix)
        self.weights = self.bias = self.class_sizes = self.offsets = self.entries = None
        if not isinstance(model, WideModel):
            self.entries = Array(model.activation.entries)
        elif model.activation.kind in (KernelKind.GAUSSIAN, KernelKind.SIGMOID):
            self.entries = Array(np.array(EXP_TERMS))
        if isinstance(model, WideModel) and not model.by_distance:
            self.offsets = Array(model.offsets + model.bias if model.direct else model.offsets)
            if model.direct:
                return
        self.weights = Array(
            pack(model.weights + 8, 4, 8) if self.packed_weights else model.weights
        )
        self.bias, votes = Array(model.bias), model.rule.vectors_per_class
        self.class_sizes = None if votes is None else Array(votes)

    @property
    def projection_type(self) -> CType:
        shift = self.model.projection.shift if self.model.projection else 0
        bound = self.model.largest_projection + (2 * self.zero << shift)
        return CType.holding(-bound, bound, 32)

    @property
    def dual_mac(self) -> bool:
        """Whether rows are long and many enough for the Cortex-M4's dual multiply to pay."""
        narrow = self.model.encoder.code_bits == 8 and self.distance_type.bits == 32
        work = len(self.model.vectors) * (self.stride // 4 * 4) * self.planes
        return narrow and self.stride >= 4 and work >= 96

    @property
    def table_bytes(self) -> int:
        sizes = [array.type.bits // 8 for array in self.fields.values()]
        record = sum(sizes) + -sum(sizes) % max(sizes, default=1)
        tables = self.vectors, self.weights, self.bias, self.entries, self.matrix, self.class_sizes
        return record * len(self.model.encoder.features) + sum(
            t.bytes for t in (*tables, self.offsets) if t
        )
