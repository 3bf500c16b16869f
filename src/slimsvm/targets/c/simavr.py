"""Running the AVR driver under simavr's library, one instruction at a time."""

from __future__ import annotations

import ctypes
import ctypes.util
from collections.abc import Iterator
from ctypes import CFUNCTYPE, c_uint8, c_uint16, c_void_p
from functools import cache

from slimsvm.errors import MissingToolError, VerificationError
from slimsvm.targets.c.toolchain import Image

GPIOR0, GPIOR1, GPIOR2 = 0x3E, 0x4A, 0x4B
RUNNING = 2
"""The state of a core that has neither stopped nor crashed."""
_MOST_STEPS = 10**8
AVR_TOOLS = "avr-gcc and simavr (on Debian: apt install gcc-avr avr-libc simavr)"
_SILENCE = CFUNCTYPE(None)(lambda: None)


@cache
def library() -> ctypes.CDLL:
    """simavr's shared library, silenced. Raises MissingToolError if it is not installed."""
    path = ctypes.util.find_library("simavr")
    if path is None:
        raise MissingToolError(f"the atmega328p target needs {AVR_TOOLS}")
    simavr = ctypes.CDLL(path)
    simavr.avr_global_logger_set(_SILENCE)
    simavr.avr_make_mcu_by_name.restype = c_void_p
    return simavr


class Simulator:
    """See avr_driver.c for the other side of the three registers."""

    def __init__(self, image: Image) -> None:
        simavr = library()
        self.avr = c_void_p(simavr.avr_make_mcu_by_name(b"atmega328p"))
        simavr.avr_init(self.avr)
        for address, contents, _ in image.segments:
            if contents:
                simavr.avr_loadcode(self.avr, contents, len(contents), address)
        self.incoming: Iterator[int] = iter(())
        self.outgoing = bytearray()
        self.marks = 0
        self.on_read = CFUNCTYPE(c_uint8)(lambda: next(self.incoming, 0))
        self.on_write = CFUNCTYPE(None, c_void_p, c_uint16, c_uint8)(self._written)
        simavr.avr_register_io_read(self.avr, GPIOR0, self.on_read, None)
        for register in (GPIOR1, GPIOR2):
            simavr.avr_register_io_write(self.avr, register, self.on_write, None)

    def _written(self, _avr: int, register: int, value: int) -> None:
        if register == GPIOR1:
            self.outgoing.append(value)
        else:
            self.marks += 1

    def _run_to_mark(self) -> int:
        step = library().avr_run
        avr = self.avr
        marks = self.marks
        steps = 0
        while self.marks == marks:
            steps += 1
            if step(avr) != RUNNING or steps > _MOST_STEPS:
                raise VerificationError("the C crashed in simavr")
        return steps

    def run_row(self, readings: bytes) -> tuple[bytes, int]:
        """What the driver sent, and the instructions in the call."""
        self.incoming = iter(readings)
        self.outgoing = bytearray()
        self._run_to_mark()
        instructions = self._run_to_mark() - 1
        self._run_to_mark()
        return bytes(self.outgoing), instructions
