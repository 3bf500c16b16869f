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
_LONGEST_ENDING = 40


def check_name(name: str) -> str:
    """The `name`, if it can start C identifiers and file names. Otherwise raise InputError."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) or name.lower() in _TAKEN:
        raise InputError(
            f"the name {name!r} cannot start C identifiers and file names: use a letter, then up "
            f"to 39 letters, digits or underscores, and none of {', '.join(sorted(_TAKEN))}"
        )
    return name


def _ending(text: str) -> str:
    """The text's ASCII letters and digits, in upper case. It may be empty."""
    plain = unicodedata.normalize("NFKD", re.sub(r"^-(?=\d)", "minus_", text))
    words = re.findall(r"[A-Z0-9]+", plain.encode("ascii", "ignore").decode().upper())
    return "_".join(words)[:_LONGEST_ENDING].rstrip("_")


def _changes(text: str, ending: str) -> tuple[bool, ...]:
    """Sorts first the text that is the ending, then those that differ in case, then in spacing."""
    respaced = re.sub(r"(?<=\w)[ .-](?=\w)", "_", text)
    return text != ending, text.upper() != ending, respaced.upper() != ending


def identifiers(texts: Iterable[object]) -> list[str]:
    """Distinct upper-case endings for constants, one for each text.

    Of texts with the same ending, the one that is changed least keeps it. The others, and a text
    that leaves no ending, are told apart by their positions.
    """
    names = [str(text) for text in texts]
    endings = [_ending(name) or f"AT_{position}" for position, name in enumerate(names)]
    owners: dict[str, int] = {}
    for position in sorted(range(len(names)), key=lambda at: _changes(names[at], endings[at])):
        owners.setdefault(endings[position], position)
    for position in range(len(names)):
        while owners.setdefault(endings[position], position) != position:
            endings[position] += f"_AT_{position}"
    return endings


def comment_text(text: object) -> str:
    """The text in quotes, on one line, unable to end or open a comment in C or Verilog."""
    return re.sub(r"(?<=\*)/|/(?=\*)", r"\\x2f", repr(str(text)))


def c_string(text: object) -> str:
    """A literal of the text's UTF-8 bytes. Octal escapes cannot run on, or form a trigraph."""
    data = str(text).encode("utf-8", "replace")
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], data)
    return f'"{escaped.decode()}"'
