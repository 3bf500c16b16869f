"""A file's bytes and text, which can be read more than once."""

from __future__ import annotations

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

from slimsvm.data.read.encoding import UTF8, narrow_encoding, wide_encoding
from slimsvm.errors import InputError, option

LONGEST_LINE = 2**21
"""In characters, without the line's end."""
HEAD_BYTES = 2**18
FEWEST_FIRST_LINES = 8
UNREADABLE = re.compile("[\0\udc80-\udcff]")
"""What stands in the text for a byte that is no character."""
_STRETCH_BYTES = 2**20
_ENCODING_STRETCHES = 2
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def unreadable_cause() -> str:
    """What is wrong with a line in which `UNREADABLE` is found."""
    return f"it has bytes that are not text (if they are letters, give {option('encoding')})"


@contextmanager
def reading(path: Path, *more: type[Exception]) -> Iterator[None]:
    """Whatever a library finds wrong with the file becomes one message."""
    faults: tuple[type[Exception], ...] = (
        ValueError,
        OverflowError,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        csv.Error,
        *more,
    )
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in one encoding: give {option('encoding')}, or save it as UTF-8"
        ) from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except faults as error:
        raise InputError(f"cannot read {path}: {str(error).strip()[:200]}") from error


def split_lines(text: str) -> list[str]:
    """The lines of a block, without their ends. `str.splitlines` would also cut at form feeds."""
    return text.split("\n")[:-1]


def _known_encoding(name: str) -> str:
    try:
        "0".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"{option('encoding', name)}: there is no such encoding. "
            "Usual ones are utf-8, cp1252 and gbk"
        ) from None
    return codecs.lookup(name).name


class Source:
    """A file, unpacked if it is packed."""

    def __init__(
        self, path: Path, encoding: str | None = None, content: bytes | None = None
    ) -> None:
        """`content` stands in for the file's. A pipe's is kept, since it cannot be read again."""
        self.path = path
        self.encoding = _known_encoding(encoding) if encoding else None
        """None until it is needed, which is at the first byte past ASCII."""
        self._content = path.read_bytes() if content is None and path.is_fifo() else content
        with self.binary() as file:
            self.head = file.read(HEAD_BYTES)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The bytes, from the start."""
        with self.path.open("rb") if self._content is None else io.BytesIO(self._content) as file:
            start = file.read(16)
            file.seek(0)
            unpackers = [unpack for mark, unpack in _UNPACKERS.items() if re.match(mark, start)]
            yield unpackers[0](file) if unpackers else file

    def _stretches(self) -> Iterator[bytes]:
        with self.binary() as file:
            while stretch := file.read(_STRETCH_BYTES) + file.readline(LONGEST_LINE):
                yield stretch

    def _decoded(self, text: str) -> str:
        """Text that was read as Latin-1, a character for each byte, in its own encoding."""
        if text.isascii():
            return text
        if self.encoding is None:
            telling = (stretch for stretch in self._stretches() if not stretch.isascii())
            self.encoding = narrow_encoding(self.path, islice(telling, _ENCODING_STRETCHES))
        return text.encode("latin-1").decode(self.encoding, "surrogateescape")

    def _whole_lines(self, file: IO[str], size: int) -> str:
        """About `size` characters. A line is refused before more than the limit of it is held."""
        parts = []
        for start in range(0, size, LONGEST_LINE):
            part = file.read(min(size - start, LONGEST_LINE))
            rest = file.readline(LONGEST_LINE + 1)
            if len(part) - part.rfind("\n") - 1 + len(rest.rstrip("\n")) > LONGEST_LINE:
                raise InputError(
                    f"{self.path} has a line of over {LONGEST_LINE:,} characters, which is the "
                    "limit: it may have too many features"
                )
            parts += [part, rest]
        return "".join(parts)

    def blocks(self, size: int) -> Iterator[str]:
        """The text, in whole lines of about `size` characters together. Each line ends in \\n."""
        self.encoding = self.encoding or wide_encoding(self.path, self.head)
        known = self.encoding
        with reading(self.path), self.binary() as binary:
            file = io.TextIOWrapper(binary, known or "latin-1", "surrogateescape")
            while text := self._whole_lines(file, size):
                # Each of several joined files may have brought its byte-order mark.
                text = (text if known else self._decoded(text)).replace("\ufeff", "")
                yield text if text.endswith("\n") else text + "\n"

    def lines(self) -> Iterator[str]:
        """The text line by line, without the lines' ends."""
        for block in self.blocks(HEAD_BYTES):
            yield from split_lines(block)

    @cached_property
    def first_lines(self) -> list[str]:
        """The lines of the head, and more if those are few or blank."""
        lines: list[str] = []
        filled = 0
        for block in self.blocks(HEAD_BYTES):
            more = split_lines(block)
            lines += more
            filled += sum(bool(line.strip()) for line in more)
            if filled >= FEWEST_FIRST_LINES or len(lines) > HEAD_BYTES:
                break
        return lines

    @cached_property
    def line_length(self) -> float:
        """The mean among the first lines, with their ends."""
        return 1 + sum(map(len, self.first_lines)) / len(self.first_lines)

    @property
    def expected_lines(self) -> int:
        """An estimate from the size on disk, so too few for a packed file."""
        size = len(self._content or b"") or self.path.stat().st_size
        in_head = max(self.head.count(b"\n"), self.head.count(b"\r"))
        return max(len(self.first_lines), in_head * size // len(self.head))

    def notes(self) -> list[str]:
        """What the user should know of the text that has been read."""
        if self.encoding in (None, UTF8, "utf-8-sig"):
            return []
        return [f"Read {self.path.name} as {self.encoding} ({option('encoding')} names another)."]
