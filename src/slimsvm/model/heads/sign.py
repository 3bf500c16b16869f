"""The head for two classes."""

from __future__ import annotations

from slimsvm.model.c_arrays import CArray
from slimsvm.model.decision import RuleKind
from slimsvm.model.heads.base import Head


class SignHead(Head):
    """One score, whose sign is the class."""

    kind = RuleKind.SIGN

    @property
    def _template(self) -> str:
        return "heads/sign.c.jinja"

    def _arrays(self) -> tuple[CArray, ...]:
        return (CArray("weights", self.weights),)

    @property
    def table_bytes(self) -> int:
        """The weights, and the one bias, which is a constant in the code."""
        if not self.inputs.uses_weights:
            return 0
        return super().table_bytes + CArray("bias", self.bias).bytes
