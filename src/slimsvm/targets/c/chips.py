"""The microcontrollers: how code is built for each, and how it is run."""

from __future__ import annotations

import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from slimsvm.errors import InputError, MissingToolError
from slimsvm.model.front.program import WORD_BYTES, Program
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Ints
from slimsvm.targets.c import simavr
from slimsvm.targets.c.emulator import FLAGS, SCORES, STATE_ROOM, Emulator
from slimsvm.targets.c.results import RESULT_32, RESULT_AVR, unpacked
from slimsvm.targets.c.stream_boards import (
    STATE_SYMBOL,
    AvrStreamBoard,
    EmulatedStreamBoard,
    StreamBoard,
)
from slimsvm.targets.c.toolchain import (
    MCU_EXTRA,
    SMALL_CODE,
    Compiler,
    Image,
    gcc,
    has_mcu_extra,
    link,
    zig,
)
from slimsvm.targets.c.writer import c_sources, render

_FLOAT_BYTES = 4
_ARM_GCC = "arm-none-eabi-gcc"
_M0_FLAGS = "-mthumb", "-mcpu=cortex-m0plus"
_M4_FLAGS = "-mthumb", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"
_STREAM_CALLS = "model_push", "model_reset"


class Board(ABC):
    """A model running on a simulated chip. Rows are float32 bytes."""

    @abstractmethod
    def predict(self, row: bytes) -> tuple[int, int]:
        """`model_predict`'s class, and the instructions that it took."""

    @abstractmethod
    def detail(self, row: bytes) -> tuple[Ints, int]:
        """`model_predict_detail`'s scores and flags."""

    @abstractmethod
    def decide(self, row: bytes) -> list[int]:
        """`model_decide`'s result, as a row of a `result_table`."""

    @abstractmethod
    def stack_bytes(self, row: bytes) -> int:
        """`model_predict`'s."""


class Chip(ABC):
    """A microcontroller that generated C can be measured on."""

    name: str
    effort = 1_000_000
    """About how many instructions to simulate on ordinary rows, and again to find the slowest."""
    bare_flags: tuple[str, ...] = ()
    """They leave out the start-up code."""

    @property
    @abstractmethod
    def compiler(self) -> Compiler:
        """Raises MissingToolError if the chip's tools are not installed."""

    @abstractmethod
    def board(self, model: IntegerModel) -> Board:
        """The model, built for this chip and ready to run."""

    @abstractmethod
    def stream_board(self, model: IntegerModel) -> StreamBoard:
        """The same for a model of recordings."""

    @abstractmethod
    def holds(self, model: IntegerModel) -> bool:
        """Whether the model can be run there."""

    def link(self, model: IntegerModel, *entries: str) -> Image:
        """These entry points with all that they need, and nothing else.

        By default they are those that a user must call: `model_predict`, or for a model of
        recordings `model_push` and `model_reset`.
        """
        entries = entries or (_STREAM_CALLS if model.front_end else ("model_predict",))
        return link(self.compiler, c_sources(model), *self.bare_flags, *_keeping(*entries))


def _keeping(entry: str, *others: str) -> list[str]:
    """The linker's flags that start at `entry`, and keep the other symbols too."""
    return [f"-Wl,-e,{entry}", *(f"-Wl,-u,{other}" for other in others)]


def _score_type(model: IntegerModel) -> np.dtype[np.signedinteger]:
    return np.dtype(f"<i{model.head.score_type.bytes}")


class _EmulatedBoard(Board):
    def __init__(self, chip: EmulatedChip, model: IntegerModel) -> None:
        self.chip = chip
        self.model = model
        self.score_type = _score_type(model)
        self.plain = Emulator(chip.link(model), chip.arm)

    @cached_property
    def detailed(self) -> Emulator:
        return Emulator(self.chip.link(self.model, "model_predict_detail"), self.chip.arm)

    @cached_property
    def deciding(self) -> Emulator:
        return Emulator(self.chip.link(self.model, "model_decide"), self.chip.arm)

    def predict(self, row: bytes) -> tuple[int, int]:
        label, instructions = self.plain.count(row)
        return int(np.uint32(label).view(np.int32)), instructions

    def decide(self, row: bytes) -> list[int]:
        self.deciding.call(row)  # whose second argument is the address SCORES
        return unpacked(self.deciding.read(SCORES, RESULT_32.itemsize), RESULT_32)

    def detail(self, row: bytes) -> tuple[Ints, int]:
        self.detailed.call(row)
        scores = self.detailed.read(SCORES, self.score_type.itemsize * self.model.rule.score_count)
        return np.frombuffer(scores, self.score_type), self.detailed.read(FLAGS, 1)[0]

    def stack_bytes(self, row: bytes) -> int:
        return self.plain.stack_bytes(lambda: self.plain.call(row))


@dataclass(frozen=True)
class EmulatedChip(Chip):
    """A 32-bit core, which is run in Unicorn.

    Parameters
    ----------
    name : The target's name.
    triple, cpu : zig's names for it.
    gcc_flags : arm-none-eabi-gcc's, if that can build for it.
    """

    name: str
    triple: str
    cpu: str
    gcc_flags: tuple[str, ...] = ()

    @property
    def arm(self) -> bool:
        """Whether it is a Cortex-M, and not RISC-V."""
        return self.triple.startswith("thumb")

    @cached_property
    def compiler(self) -> Compiler:
        """The user's own gcc where there is one, so that the figures are theirs; else zig."""
        if self.gcc_flags and has_mcu_extra() and shutil.which(_ARM_GCC):
            return gcc(_ARM_GCC, *self.gcc_flags, *SMALL_CODE, libraries=("-nostdlib", "-lgcc"))
        return self.bundled_compiler

    @cached_property
    def bundled_compiler(self) -> Compiler:
        """zig, set for this core and for small code. Like gcc, it then keeps no frame pointer."""
        frames = "-fomit-frame-pointer", "-fno-unwind-tables"
        return zig("-target", self.triple, f"-mcpu={self.cpu}", *SMALL_CODE, *frames)

    def board(self, model: IntegerModel) -> Board:
        """The model in the emulator."""
        return _EmulatedBoard(self, model)

    def stream_board(self, model: IntegerModel) -> StreamBoard:
        """The model in the emulator."""
        state = f'#include "model.h"\nmodel_state_t {STATE_SYMBOL};\n'
        sources = c_sources(model) | {"state.c": state}
        kept = _keeping(*_STREAM_CALLS, "model_detail", STATE_SYMBOL)
        image = link(self.compiler, sources, *kept, with_symbols=True)
        return EmulatedStreamBoard(model, image, self.arm)

    def holds(self, model: IntegerModel) -> bool:
        """Any model, unless its state passes the emulator's room for one."""
        return model.front_end is None or Program(model.front_end).state_bytes <= STATE_ROOM


def _with_driver(model: IntegerModel) -> dict[str, str]:
    return c_sources(model) | {"driver.c": render("avr_driver.c.jinja", model, "model")}


class _AvrBoard(Board):
    # Where each result lies in the bytes that avr_driver.c sends.
    CLASS = slice(0, 2)
    STACK = slice(2, 4)
    FLAGS = 4
    FIRST_SCORE = 6
    RESULT = slice(-RESULT_AVR.itemsize, None)

    def __init__(self, chip: Chip, model: IntegerModel) -> None:
        self.run_row = cache(simavr.Simulator(link(chip.compiler, _with_driver(model))).run_row)
        self.score_type = _score_type(model)
        self.score_count = model.rule.score_count

    def predict(self, row: bytes) -> tuple[int, int]:
        sent, instructions = self.run_row(row)
        return int.from_bytes(sent[self.CLASS], "little", signed=True), instructions

    def decide(self, row: bytes) -> list[int]:
        sent, _ = self.run_row(row)
        return unpacked(sent[self.RESULT], RESULT_AVR)

    def detail(self, row: bytes) -> tuple[Ints, int]:
        sent, _ = self.run_row(row)
        scores = np.frombuffer(sent, self.score_type, self.score_count, self.FIRST_SCORE)
        return scores, sent[self.FLAGS]

    def stack_bytes(self, row: bytes) -> int:
        sent, _ = self.run_row(row)
        return int.from_bytes(sent[self.STACK], "little")


class Atmega328p(Chip):
    """The Arduino Uno's 8-bit chip, built for by avr-gcc and run in simavr."""

    name = "atmega328p"
    effort = 50_000
    bare_flags = ("-nostartfiles",)
    FLASH = 32768
    RAM = 2048
    CODE_ROOM = 5000
    """Left for the code of the float calls and the driver."""
    GUARD_ROOM = 3000
    """The same for a guard."""
    STACK_ROOM = 200
    """Left for saved registers."""
    STEP_BYTES = 60
    """Flash for each of a front end's signals and accumulators."""

    @cached_property
    def compiler(self) -> Compiler:
        """avr-gcc, set for this chip and for small code."""
        if not has_mcu_extra():
            raise MissingToolError(f"the atmega328p target needs {MCU_EXTRA}")
        if not shutil.which("avr-gcc"):
            raise MissingToolError(f"the atmega328p target needs {simavr.AVR_TOOLS}")
        simavr.library()
        return gcc("avr-gcc", "-mmcu=atmega328p", *SMALL_CODE)

    def holds(self, model: IntegerModel) -> bool:
        """By an estimate of its flash and its RAM, which needs no compiler."""
        used = len(model.encoder.features)
        readings = _FLOAT_BYTES * len(model.schema.features)
        # The codes and the point; the caller's scores and the model's own.
        codes = 2 * used * model.kernel.inputs.point_type.bytes
        scores = 2 * model.rule.score_count * model.head.score_type.bytes
        ram = readings + codes + scores
        training_ranges = 2 * _FLOAT_BYTES * used
        flash = model.table_bytes + training_ranges
        if model.guard:
            flash += self.GUARD_ROOM
            ram += (
                2 * len(model.guard.encoder.features) * model.guard.kernel.inputs.point_type.bytes
            )
        if model.front_end:
            program = Program(model.front_end)
            signals = len(model.front_end.signals)
            flash += self.STEP_BYTES * (signals + len(program.schedule.totals))
            ram += program.state_bytes + WORD_BYTES * len(model.front_end.channels)
        return flash + self.CODE_ROOM <= self.FLASH and ram + self.STACK_ROOM <= self.RAM

    def board(self, model: IntegerModel) -> Board:
        """The model and its driver in simavr."""
        return _AvrBoard(self, model)

    def stream_board(self, model: IntegerModel) -> StreamBoard:
        """The model and its driver in simavr."""
        return AvrStreamBoard(model, link(self.compiler, _with_driver(model), with_symbols=True))


CHIPS: dict[str, Chip] = {
    chip.name: chip
    for chip in (
        EmulatedChip("cortex-m0", "thumb-freestanding-eabi", "cortex_m0plus", _M0_FLAGS),
        EmulatedChip("cortex-m4", "thumb-freestanding-eabihf", "cortex_m4+vfp4d16sp", _M4_FLAGS),
        EmulatedChip("rv32", "riscv32-freestanding-none", "generic_rv32+m+c"),
        Atmega328p(),
    )
}


def chip_named(name: str) -> Chip:
    """The chip of CHIPS with this name. Raises InputError if there is none."""
    if name not in CHIPS:
        raise InputError(
            f"unknown target {name!r}: use {', '.join(CHIPS)}, or to measure, ice40-up5k"
        )
    return CHIPS[name]
