"""Running a linked function on an emulated Cortex-M or RV32 core, and counting what it does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from slimsvm.errors import VerificationError
from slimsvm.targets.c.toolchain import Image

# The memory map. Code and tables lie from address 0.
RAM = 0x2000_0000
RAM_BYTES = 0x10_0000
FLAGS = RAM + 0x10
RESULT = RAM + 0x20
READINGS = RAM + 0x100
SCORES = RAM + 0x2_0000
FEATURES = RAM + 0x6_0000
STATE = RAM + 0x7_0000
STATE_ROOM = 0x2_8000
STACK_TOP = RAM + RAM_BYTES - 16
RETURN = RAM + RAM_BYTES
"""The function returns to this address, where emulation stops."""
PAGE_BYTES = 4096
PAINTED_BYTES = 0x6_0000
PAINT = b"\xc5"
"""The stack is filled with this, to see how much of it a call writes."""
_THUMB_BIT = 1
_LONG_THUMB_FROM = 0xE8
"""A Thumb instruction takes four bytes if its second byte is this or more."""
_LONG_RISCV_BITS = 0b11
"""A RISC-V instruction takes four bytes if its first byte has these set."""


class Emulator:
    """Runs the functions of an image.

    Parameters
    ----------
    image : The linked functions.
    arm : Whether it is for a Cortex-M, and not RV32.
    """

    def __init__(self, image: Image, arm: bool) -> None:
        import unicorn
        from unicorn import arm_const as a
        from unicorn import riscv_const as r

        self.unicorn: Any = unicorn
        self.entry = image.entry
        self.arm = arm
        if arm:
            self.cpu = self.unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.cpu.ctl_set_cpu_model(a.UC_CPU_ARM_CORTEX_M4)
            self.arguments = a.UC_ARM_REG_R0, a.UC_ARM_REG_R1, a.UC_ARM_REG_R2
            self.stack_pointer = a.UC_ARM_REG_SP
            self.link = a.UC_ARM_REG_LR
        else:
            self.cpu = self.unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.arguments = r.UC_RISCV_REG_A0, r.UC_RISCV_REG_A1, r.UC_RISCV_REG_A2
            self.stack_pointer = r.UC_RISCV_REG_SP
            self.link = r.UC_RISCV_REG_RA
        end = max(address + size for address, _, size in image.segments)
        self.cpu.mem_map(0, end + -end % PAGE_BYTES + PAGE_BYTES)
        self.cpu.mem_map(RAM, RAM_BYTES + PAGE_BYTES)
        for address, contents, _ in image.segments:
            self.cpu.mem_write(address, contents)
        self.lengths: dict[tuple[int, int], int] = {}
        self.instructions = 0
        self.counting = False

    def call(self, readings: bytes) -> int:
        """Run the entry point on one row's bytes. It also gets pointers to SCORES and to FLAGS."""
        self.write(READINGS, readings)
        return self.run(self.entry, READINGS, SCORES, FLAGS)

    def run(self, address: int, *arguments: int) -> int:
        """The result of the function at this address, for up to three arguments."""
        self.instructions = 0
        for register, value in zip(self.arguments, arguments, strict=False):
            self.cpu.reg_write(register, value)
        self.cpu.reg_write(self.stack_pointer, STACK_TOP)
        self.cpu.reg_write(self.link, RETURN | _THUMB_BIT if self.arm else RETURN)
        try:
            self.cpu.emu_start(address, RETURN)
        except self.unicorn.UcError as error:
            raise VerificationError(f"the C crashed in the emulator: {error}") from error
        return int(self.cpu.reg_read(self.arguments[0]))

    def read(self, address: int, size: int) -> bytes:
        """So many bytes of memory from the address."""
        return bytes(self.cpu.mem_read(address, size))

    def write(self, address: int, contents: bytes) -> None:
        """Put these bytes in memory from the address."""
        self.cpu.mem_write(address, contents)

    def start_counting(self) -> None:
        """From now on, each run leaves the instructions that it took in `instructions`."""
        if not self.counting:
            self.counting = True
            self.cpu.hook_add(self.unicorn.UC_HOOK_BLOCK, self._count_block, begin=0, end=RAM - 1)
            self.cpu.ctl_flush_tb()  # blocks that were translated earlier would miss the hook

    def count(self, readings: bytes) -> tuple[int, int]:
        """The result of `call`, and the instructions executed."""
        self.start_counting()
        return self.call(readings), self.instructions

    def _count_block(self, _cpu: object, address: int, size: int, _data: object) -> None:
        if (address, size) not in self.lengths:
            self.lengths[address, size] = self._length(address, size)
        self.instructions += self.lengths[address, size]

    def _length(self, address: int, size: int) -> int:
        """Instructions in a block. In both instruction sets they take two bytes or four."""
        code = self.read(address, size)
        at = 0
        count = 0
        while at < size:
            at += 4 if self._is_long(code, at) else 2
            count += 1
        return count

    def _is_long(self, code: bytes, at: int) -> bool:
        if self.arm:
            return code[at + 1] >= _LONG_THUMB_FROM
        return code[at] & _LONG_RISCV_BITS == _LONG_RISCV_BITS

    def stack_bytes(self, call: Callable[[], object]) -> int:
        """What `call` takes: by the stack pointer at any block, or by the bytes written if more."""
        lowest = STACK_TOP

        def on_block(cpu: Any, _address: int, _size: int, _data: object) -> None:
            nonlocal lowest
            lowest = min(lowest, cpu.reg_read(self.stack_pointer))

        self.cpu.mem_write(STACK_TOP - PAINTED_BYTES, PAINT * PAINTED_BYTES)
        hook = self.cpu.hook_add(self.unicorn.UC_HOOK_BLOCK, on_block)
        self.cpu.ctl_flush_tb()
        try:
            call()
        finally:
            self.cpu.hook_del(hook)
            self.cpu.ctl_flush_tb()
        written = len(self.read(STACK_TOP - PAINTED_BYTES, PAINTED_BYTES).lstrip(PAINT))
        return max(STACK_TOP - lowest, written)
