"""The head for three classes or more that share their vectors."""

from __future__ import annotations

from slimsvm.model.c_arrays import CArray, pack
from slimsvm.model.decision import RuleKind
from slimsvm.model.heads.base import Head

_PACKED_BITS = 4
_PACKED_ZERO = 8
"""Added to a packed weight, to make it unsigned."""


class LargestHead(Head):
    """One score for each class, of which the largest wins."""

    kind = RuleKind.LARGEST

    @property
    def is_packed(self) -> bool:
        """Whether two weights share a byte in the C."""
        return self.inputs.plain_products and self.weight_bits <= _PACKED_BITS

    @property
    def spare_scores(self) -> int:
        """With packed weights and an odd number of classes, the padding feeds one more score."""
        return self.rule.classes % 2 if self.is_packed else 0

    @property
    def _template(self) -> str:
        return "heads/largest_packed.c.jinja" if self.is_packed else "heads/largest.c.jinja"

    def _arrays(self) -> tuple[CArray, ...]:
        weights = self._packed_weights() if self.is_packed else CArray("weights", self.weights)
        return weights, CArray("bias", self.bias)

    def _packed_weights(self) -> CArray:
        pairs = pack(self.weights + _PACKED_ZERO, bits=_PACKED_BITS, filler=_PACKED_ZERO)
        comment = (
            f"A row for each vector. Byte j holds the weights, plus {_PACKED_ZERO}, "
            f"for classes j and j + {pairs.shape[1]}."
        )
        return CArray("weights", pairs, comment, packed=True)
