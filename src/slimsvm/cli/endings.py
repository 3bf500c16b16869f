"""Ending without a traceback: on Ctrl-C, and when the output cannot be written."""

from __future__ import annotations

import io
import os
import signal
import sys
from contextlib import suppress
from types import FrameType

from slimsvm.errors import InputError

TYPE_CHECKING = False  # Ctrl-C is not yet handled, and typing is slow to import
if TYPE_CHECKING:
    from typing import NoReturn, TextIO

INTERRUPTED = 130
PIPE_CLOSED = 141
"""As a shell reports a program that SIGINT or SIGPIPE ended."""

_STDERR = 2
_SHOW_CURSOR = b"\x1b[?25h"


def _last_words(message: str) -> None:
    """Past Python's stream, which may be broken or in the middle of a write."""
    with suppress(OSError):
        if os.name == "posix" and os.isatty(_STDERR):
            os.write(_STDERR, _SHOW_CURSOR)  # a progress bar may have hidden it
        os.write(_STDERR, f"slimsvm: {message}\n".encode())


def exit_interrupted() -> NoReturn:
    """Exit at once. A worker may be deep in a compiler, and nothing that it makes is wanted."""
    _last_words("interrupted")
    os._exit(INTERRUPTED)


def _on_ctrl_c(_: int, frame: FrameType | None) -> None:
    # A library that is being imported may swallow the exception, or turn it into an ImportError.
    while frame:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            exit_interrupted()
        frame = frame.f_back
    raise KeyboardInterrupt


def _on_unraisable(event: sys.UnraisableHookArgs) -> None:
    """Python would print a Ctrl-C that lands in a finaliser or a C callback, and carry on."""
    if event.exc_type is KeyboardInterrupt:
        exit_interrupted()
    sys.__unraisablehook__(event)


def watch_for_ctrl_c() -> None:
    """Make Ctrl-C end the command wherever it lands, unless the shell has said to ignore it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_ctrl_c)
    sys.unraisablehook = _on_unraisable


class _Output(io.TextIOWrapper):
    """A standard stream whose failure ends the command, whichever library was writing."""

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except OSError as error:
            self._give_up(error)

    def flush(self) -> None:
        try:
            super().flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> NoReturn:
        # What is still in the buffer would fail again when Python flushes it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
        if isinstance(error, BrokenPipeError):  # the reader, such as head, has all that it wants
            sys.exit(PIPE_CLOSED)
        _last_words(f"cannot write the output: {error.strerror}")
        sys.exit(InputError.exit_status)


def _watched(stream: TextIO | None) -> TextIO:
    if stream is None:  # closed by the shell, so nobody wants its text
        return open(os.devnull, "w", encoding="utf-8")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    return _Output(
        stream.buffer,
        stream.encoding,
        errors="backslashreplace",  # a label may be past what the terminal can show
        line_buffering=stream.line_buffering,
        write_through=stream.write_through,
    )


def watch_output() -> None:
    """Make a full disk or a closed pipe behind stdout or stderr end the command."""
    sys.stdout = _watched(sys.stdout)
    sys.stderr = _watched(sys.stderr)
