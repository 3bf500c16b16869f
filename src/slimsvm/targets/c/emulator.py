"""Running a linked function on an emulated Cortex-M or RV32 core, and counting what it does."""

from __future__ import annotations

from collections import Counter
from typing import Any

from slimsvm.errors import VerificationError
from slimsvm.targets.c.toolchain import Image

# The memory map. Code and tables lie from address 0.
RAM = 0x2000_0000
RAM_BYTES = 0x10_0000
FLAGS = RAM + 0x10
READINGS = RAM + 0x100
SCORES = RAM + 0x2_0000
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
    """Runs an image's entry point with three pointers: to the readings, to SCORES and to FLAGS.

    Parameters
    ----------
    image : The linked function.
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

    def call(self, readings: bytes) -> int:
        """The function's result for `readings`, the bytes of one row."""
        self.cpu.mem_write(READINGS, readings)
        for register, value in zip(self.arguments, (READINGS, SCORES, FLAGS), strict=True):
            self.cpu.reg_write(register, value)
        self.cpu.reg_write(self.stack_pointer, STACK_TOP)
        self.cpu.reg_write(self.link, RETURN | _THUMB_BIT if self.arm else RETURN)
        try:
            self.cpu.emu_start(self.entry, RETURN)
        except self.unicorn.UcError as error:
            raise VerificationError(f"the C crashed in the emulator: {error}") from error
        return int(self.cpu.reg_read(self.arguments[0]))

    def read(self, address: int, size: int) -> bytes:
        """So many bytes of memory from the address."""
        return bytes(self.cpu.mem_read(address, size))

    def _call_with(self, on_block: Any, readings: bytes) -> int:
        hook = self.cpu.hook_add(self.unicorn.UC_HOOK_BLOCK, on_block)
        self.cpu.ctl_flush_tb()  # blocks that were translated earlier would miss the hook
        try:
            return self.call(readings)
        finally:
            self.cpu.hook_del(hook)

    def count(self, readings: bytes) -> tuple[int, int]:
        """The result, and the instructions executed."""
        blocks: Counter[tuple[int, int]] = Counter()

        def on_block(_cpu: object, address: int, size: int, _data: object) -> None:
            blocks[address, size] += 1

        result = self._call_with(on_block, readings)
        instructions = sum(
            self._length(address, size) * times
            for (address, size), times in blocks.items()
            if address < RAM
        )
        return result, instructions

    def _length(self, address: int, size: int) -> int:
        """Instructions in a block. In both instruction sets they take two bytes or four."""
        if (address, size) not in self.lengths:
            code = self.read(address, size)
            at = 0
            count = 0
            while at < size:
                at += 4 if self._is_long(code, at) else 2
                count += 1
            self.lengths[address, size] = count
        return self.lengths[address, size]

    def _is_long(self, code: bytes, at: int) -> bool:
        if self.arm:
            return code[at + 1] >= _LONG_THUMB_FROM
        return code[at] & _LONG_RISCV_BITS == _LONG_RISCV_BITS

    def stack_bytes(self, readings: bytes) -> int:
        """The lower of the stack pointer at any block, and of the bytes written."""
        lowest = STACK_TOP

        def on_block(cpu: Any, _address: int, _size: int, _data: object) -> None:
            nonlocal lowest
            lowest = min(lowest, cpu.reg_read(self.stack_pointer))

        self.cpu.mem_write(STACK_TOP - PAINTED_BYTES, PAINT * PAINTED_BYTES)
        self._call_with(on_block, readings)
        written = len(self.read(STACK_TOP - PAINTED_BYTES, PAINTED_BYTES).lstrip(PAINT))
        return max(STACK_TOP - lowest, written)
