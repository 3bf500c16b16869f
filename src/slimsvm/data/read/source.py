"""A file's bytes and text, which can be read more than once."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import chardet

from slimsvm.errors import InputError

HEAD_BYTES = 2**21
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp932",
    "gb18030",
)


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
        raise InputError(f"{path} is not text in one encoding: save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except faults as error:
        raise InputError(f"cannot read {path}: {str(error).strip()[:200]}") from error


class Source:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """`content` stands in for the file's. A pipe's is kept, since it cannot be read again."""
        self.path, self.content = (
            path,
            path.read_bytes() if content is None and path.is_fifo() else content,
        )
        self.unpack = _UNPACKERS.get(path.suffix.lower()) if content is None else None
        with self.binary() as file:
            self.head = file.read(HEAD_BYTES)
        self.size = len(self.content or b"") or path.stat().st_size
        """In bytes. Packing is not undone, so this is never too large."""

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") if self.content is None else io.BytesIO(self.content) as file:
            yield self.unpack(file) if self.unpack else file

    @cached_property
    def encoding(self) -> str:
        found = chardet.detect(self.head, max_bytes=HEAD_BYTES, include_encodings=_ENCODINGS)[
            "encoding"
        ]
        if found is None:
            raise InputError(f"{self.path} is not text, a workbook or a Parquet file")
        return found

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with reading(self.path), self.binary() as file:
            yield io.TextIOWrapper(file, self.encoding)

    @cached_property
    def first_lines(self) -> list[str]:
        """The whole lines in the head."""
        lines = io.TextIOWrapper(io.BytesIO(self.head), self.encoding, "replace").readlines()
        if len(self.head) == HEAD_BYTES:
            if len(lines) < 2:
                raise InputError(
                    f"{self.path} has a line over {HEAD_BYTES >> 20} MB: too many features"
                )
            lines.pop()
        return lines

    @property
    def expected_lines(self) -> int:
        return len(self.first_lines) * max(self.size, len(self.head)) // len(self.head)
