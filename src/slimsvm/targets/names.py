"""Users' text in generated code."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from slimsvm.errors import InputError

# NAME.h would hide a standard header, or NAME.json would be the summary.
_TAKEN = frozenset(
    (
        "arduino",
        "features",
        "float",
        "limits",
        "math",
        "stddef",
        "stdint",
        "stdio",
        "stdlib",
        "string",
        "summary",
    )
)


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) or name.lower() in _TAKEN:
        raise InputError(
            f"the name {name!r} cannot start C identifiers and file names: use a letter, then up "
            f"to 39 letters, digits or underscores, and none of {', '.join(sorted(_TAKEN))}"
        )
    return name


def identifiers(texts: Iterable[object]) -> list[str]:
    """Distinct upper-case endings for constants, one for each text."""
    endings: dict[str, None] = {}
    for position, text in enumerate(map(str, texts)):
        plain = unicodedata.normalize("NFKD", re.sub(r"^-(?=\d)", "minus_", text))
        words = re.findall(r"[A-Z0-9]+", plain.encode("ascii", "ignore").decode().upper())
        ending = "_".join(words)[:40].rstrip("_") or f"AT_{position}"
        while ending in endings:
            ending += f"_AT_{position}"
        endings[ending] = None
    return list(endings)


def c_string(text: object) -> str:
    """A literal of the text's UTF-8 bytes. Octal escapes cannot run on, or form a trigraph."""
    data = str(text).encode("utf-8", "replace")
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], data)
    return f'"{escaped.decode()}"'
