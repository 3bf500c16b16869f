"""What a design was made from, for its summary and for the head of its C header."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from slimsvm.runtime.record import Record
from slimsvm.targets.names import comment_text

_PLAIN = re.compile(r"[\w.+!-]+", re.ASCII)
"""Text that needs no quotes in a comment, as a version, a keyword or a checksum does not."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Provenance(Record):
    """Enough to make the same model again. It holds no path and no time."""

    slimsvm: str
    """The version."""
    seed: int
    options: dict[str, Any]
    """The target, and the others that were given, as keywords of `slimsvm.design`."""
    data_sha256: str
    test_sha256: str | None = None
    given_sha256: str | None = None

    @classmethod
    def of_summary(cls, summary: Mapping[str, Any]) -> Provenance | None:
        """None for a summary of an earlier version, which lacks it."""
        names = [field.name for field in fields(cls)]
        if not {*names} <= {*summary} or not isinstance(summary["options"], dict):
            return None
        return cls(**{name: summary[name] for name in names})

    def comment_lines(self) -> list[str]:
        """For a comment in C, which no text of the user's can end."""
        options = (f"{_word(name)}={_value(value)}" for name, value in self.options.items())
        checksums = {
            "Data": self.data_sha256,
            "Test data": self.test_sha256,
            "Given model": self.given_sha256,
        }
        return [
            f"Designed by slimsvm {_word(self.slimsvm)}, with seed {_word(self.seed)}.",
            f"Options: {', '.join(options)}",
            *(f"{what} SHA-256: {_word(digest)}" for what, digest in checksums.items() if digest),
        ]


def _word(value: object) -> str:
    return str(value) if _PLAIN.fullmatch(str(value)) else comment_text(value)


def _value(value: object) -> str:
    """As Python would take it."""
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value) if isinstance(value, int) else comment_text(value)
