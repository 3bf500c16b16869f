"""The microcontrollers: how code is built for each, and how it is run."""

from __future__ import annotations

import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from slimsvm.errors import InputError, MissingToolError
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Ints
from slimsvm.targets.c import simavr
from slimsvm.targets.c.emulator import FLAGS, SCORES, Emulator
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


class Board(ABC):
    """A model running on a simulated chip. Rows are float32 bytes."""

    @abstractmethod
    def predict(self, row: bytes) -> tuple[int, int]:
        """`model_predict`'s class, and the instructions that it took."""

    @abstractmethod
    def detail(self, row: bytes) -> tuple[Ints, int]:
        """`model_predict_detail`'s scores and flags."""

    @abstractmethod
    def stack_bytes(self, row: bytes) -> int:
        """`model_predict`'s."""


class Chip(ABC):
    name: str
    effort = 1_000_000
    """About how many instructions to simulate on ordinary rows, and again to find the slowest."""

    @property
    @abstractmethod
    def compiler(self) -> Compiler:
        """Raises MissingToolError if the chip's tools are not installed."""

    @abstractmethod
    def board(self, model: IntegerModel) -> Board: ...

    def holds(self, model: IntegerModel) -> bool:
        return True

    def link(self, model: IntegerModel, entry: str = "model_predict") -> Image:
        """The entry point with all that it needs, and nothing else."""
        return link(self.compiler, c_sources(model), f"-Wl,-e,{entry}")


def _score_type(model: IntegerModel) -> np.dtype[np.signedinteger]:
    return np.dtype(f"<i{model.head.score_type.bytes}")


class _EmulatedBoard(Board):
    def __init__(self, chip: EmulatedChip, model: IntegerModel) -> None:
        self.chip, self.model, self.score_type = chip, model, _score_type(model)
        self.plain = Emulator(chip.link(model), chip.arm)

    @cached_property
    def detailed(self) -> Emulator:
        return Emulator(self.chip.link(self.model, "model_predict_detail"), self.chip.arm)

    def predict(self, row: bytes) -> tuple[int, int]:
        return self.plain.count(row)

    def detail(self, row: bytes) -> tuple[Ints, int]:
        self.detailed.call(row)
        scores = self.detailed.read(SCORES, self.score_type.itemsize * self.model.rule.score_count)
        return np.frombuffer(scores, self.score_type), self.detailed.read(FLAGS, 1)[0]

    def stack_bytes(self, row: bytes) -> int:
        return self.plain.stack_bytes(row)


@dataclass(frozen=True)
class EmulatedChip(Chip):
    name: str
    triple: str
    cpu: str

    @property
    def arm(self) -> bool:
        return self.triple.startswith("thumb")

    @cached_property
    def compiler(self) -> Compiler:
        return zig("-target", self.triple, f"-mcpu={self.cpu}", *SMALL_CODE)

    def board(self, model: IntegerModel) -> Board:
        return _EmulatedBoard(self, model)


class _AvrBoard(Board):
    def __init__(self, chip: Chip, model: IntegerModel) -> None:
        sources = c_sources(model) | {"driver.c": render("avr_driver.c.jinja", model, "model")}
        self.run_row = cache(simavr.Simulator(link(chip.compiler, sources)).run_row)
        self.score_type = _score_type(model)

    def predict(self, row: bytes) -> tuple[int, int]:
        sent, instructions = self.run_row(row)
        return sent[0], instructions

    def detail(self, row: bytes) -> tuple[Ints, int]:
        sent, _ = self.run_row(row)
        return np.frombuffer(sent[6:], self.score_type), sent[4]

    def stack_bytes(self, row: bytes) -> int:
        return int.from_bytes(self.run_row(row)[0][2:4], "little")


class Atmega328p(Chip):
    name = "atmega328p"
    effort = 50_000
    FLASH, RAM = 32768, 2048
    CODE_ROOM, STACK_ROOM = 5000, 200
    """Left for the code of both float calls and the driver, and for saved registers."""

    @cached_property
    def compiler(self) -> Compiler:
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
        codes = 2 * used * model.kernel.inputs.unsigned_type.bytes
        scores = 2 * model.rule.score_count * model.head.score_type.bytes
        ram = readings + codes + scores
        training_ranges = 2 * _FLOAT_BYTES * used
        flash = model.table_bytes + training_ranges
        return flash + self.CODE_ROOM <= self.FLASH and ram + self.STACK_ROOM <= self.RAM

    def link(self, model: IntegerModel, entry: str = "model_predict") -> Image:
        return link(self.compiler, c_sources(model), "-nostartfiles", f"-Wl,-e,{entry}")

    def board(self, model: IntegerModel) -> Board:
        return _AvrBoard(self, model)


CHIPS: dict[str, Chip] = {
    chip.name: chip
    for chip in (
        EmulatedChip("cortex-m0", "thumb-freestanding-eabi", "cortex_m0plus"),
        EmulatedChip("cortex-m4", "thumb-freestanding-eabihf", "cortex_m4+vfp4d16sp"),
        EmulatedChip("rv32", "riscv32-freestanding-none", "generic_rv32+m+c"),
        Atmega328p(),
    )
}


def chip_named(name: str) -> Chip:
    if name not in CHIPS:
        raise InputError(
            f"unknown target {name!r}: use {', '.join(CHIPS)}, or to measure, ice40-up5k"
        )
    return CHIPS[name]
