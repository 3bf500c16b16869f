"""The encoding of a text file that does not name one.

Digits say nothing about it, so chardet is given only the words with a byte past ASCII: a few
names and labels. That is little to go on, and a close call is left to the user.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import chardet

from slimsvm.errors import InputError, option

UTF8 = "utf-8"
_CODE_PAGES = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
)
_WORD = re.compile(rb"[\x40-\xff]+")
"""The second byte of a Japanese or Chinese character may be any from 0x40."""
_MOST_WORDS = 1000
_CLEAR_LEAD = 2.5
"""How many times likelier than any other spelling the detector's choice must be."""
_LEAST_CONFIDENCE = 0.01
_WIDE_BYTES = 4096


def wide_encoding(path: Path, head: bytes) -> str | None:
    """UTF-16 or UTF-32, which zero bytes give away. None where ASCII keeps its own bytes."""
    start = head[:_WIDE_BYTES]
    if b"\0" not in start:
        return None
    found = chardet.detect(start)["encoding"]
    if found is None:
        raise InputError(f"{path} is not text, a workbook or a Parquet file")
    return found.lower() if found.lower().startswith(("utf-16", "utf-32")) else None


def _is_utf8(word: bytes) -> bool:
    return word.decode(errors="ignore").encode() == word


def narrow_encoding(path: Path, texts: Iterable[bytes]) -> str:
    """UTF-8 or a Windows code page, from stretches of whole lines."""
    words = Counter(word for text in texts for word in _WORD.findall(text) if not word.isascii())
    in_utf8 = sum(count for word, count in words.items() if _is_utf8(word))
    if 2 * in_utf8 >= words.total():
        return UTF8

    sample = b" ".join(word for word, _ in words.most_common(_MOST_WORDS))
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_CODE_PAGES, compat_names=False
    )
    spellings: dict[str, tuple[str, float]] = {}  # each with its likeliest encoding, best first
    for guess in guesses:
        if name := guess["encoding"]:
            spellings.setdefault(sample.decode(name, "replace"), (name, guess["confidence"]))
    if spellings and not in_utf8:
        (best, confidence), *rivals = spellings.values()
        if not rivals or confidence >= max(_LEAST_CONFIDENCE, _CLEAR_LEAD * rivals[0][1]):
            return best
    # Labels repeat. Bytes that never do may be noise on a serial line, and spoil only their lines.
    if max(words.values()) == 1:
        return UTF8
    word = next(word for word, _ in words.most_common() if not _is_utf8(word))
    choices = [f"{word.decode(name, 'replace')[:20]!r} in {name}" for name, _ in spellings.values()]
    hint = f" (it has {', or '.join(choices[:2])})" if choices else ""
    raise InputError(
        f"{path} is not all UTF-8, and its encoding is in doubt{hint}: name it with "
        f"{option('encoding')}, "
        "or save the file as UTF-8"
    )
