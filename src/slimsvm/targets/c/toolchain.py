"""Compilers, their flags, and the size of what they link."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from slimsvm.errors import MissingToolError, VerificationError

SMALL_CODE = (
    "-std=c99",
    "-Os",
    "-g",
    "-ffreestanding",
    "-ffunction-sections",
    "-fdata-sections",
    "-Wl,--gc-sections",
)
MCU_EXTRA = "the mcu extra (in a slimsvm checkout: pip install '.[mcu]')"
_MOST_ERROR_TEXT = 2000


def has_mcu_extra() -> bool:
    """Whether the compiler, the emulator and the ELF reader are installed."""
    return all(map(importlib.util.find_spec, ("ziglang", "unicorn", "elftools")))


@dataclass(frozen=True)
class Compiler:
    """A C compiler and its settings.

    Parameters
    ----------
    name : With its version.
    program : The words that start it.
    flags : Given to every build.
    libraries : The same, after the sources.
    """

    name: str
    program: tuple[str, ...]
    flags: tuple[str, ...]
    libraries: tuple[str, ...] = ()

    @contextmanager
    def build(self, sources: Mapping[str, str], *extra: str) -> Iterator[Path]:
        """Compile and link the .c files among the `sources`, which are texts by file name.

        `extra` holds further flags. The output lasts for the block.
        """
        with tempfile.TemporaryDirectory(prefix="slimsvm-", ignore_cleanup_errors=True) as folder:
            for name, text in sources.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            units = [name for name in sources if name.endswith(".c")]
            command = [
                *self.program,
                *self.flags,
                *units,
                *extra,
                *self.libraries,
                "-o",
                "linked.out",
            ]
            # Otherwise zig would keep every candidate's object file in the user's home for good.
            environment = os.environ | {"ZIG_LOCAL_CACHE_DIR": folder}
            run = subprocess.run(
                command,
                cwd=folder,
                env=environment,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )
            if run.returncode:
                cause = run.stderr.strip()[-_MOST_ERROR_TEXT:]
                raise VerificationError(f"{self.name} failed: {cause}")
            yield Path(folder, "linked.out")


def zig(*flags: str) -> Compiler:
    """zig's C compiler with these flags. Raises MissingToolError without the mcu extra."""
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None or not has_mcu_extra():
        raise MissingToolError(f"compiling and running the C needs {MCU_EXTRA}")
    program = str(Path(spec.origin).with_name("zig"))
    version = importlib.metadata.version("ziglang")
    return Compiler(f"zig cc {version}", (program, "cc"), (*flags, "-fno-sanitize=all"))


def gcc(program: str, *flags: str, libraries: tuple[str, ...] = ()) -> Compiler:
    """The installed gcc that is called `program`, with these flags and `libraries`."""
    version = subprocess.run([program, "-dumpversion"], capture_output=True, text=True, check=True)
    return Compiler(f"{program} {version.stdout.strip()}", (program,), flags, libraries)


class Symbol(NamedTuple):
    """Where a global function or variable lies, and its bytes."""

    address: int
    size: int


@dataclass(frozen=True)
class Image:
    """A linked program.

    Parameters
    ----------
    entry : The address at which it starts.
    segments : For each, the load address, the contents, and the size in memory.
    flash_bytes : Of every section that is stored on the chip: code, helpers and tables.
    symbols : The global ones by name, if they were asked for.
    """

    entry: int
    segments: tuple[tuple[int, bytes, int], ...]
    flash_bytes: int
    symbols: dict[str, Symbol]


def link(
    compiler: Compiler, sources: Mapping[str, str], *extra: str, with_symbols: bool = False
) -> Image:
    """Build the `sources`, which are texts by file name, with the `extra` flags."""
    from elftools.elf.constants import SH_FLAGS
    from elftools.elf.elffile import ELFFile

    with compiler.build(sources, *extra) as path, path.open("rb") as file:
        elf = ELFFile(file)
        stored = (
            section["sh_size"]
            for section in elf.iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_NOBITS"
        )
        segments = ((s["p_paddr"], s.data(), s["p_memsz"]) for s in elf.iter_segments("PT_LOAD"))
        symbols = {
            symbol.name: Symbol(symbol["st_value"], symbol["st_size"])
            for table in (elf.iter_sections("SHT_SYMTAB") if with_symbols else ())
            for symbol in table.iter_symbols()
            if symbol["st_info"]["bind"] == "STB_GLOBAL"
        }
        return Image(elf["e_entry"], tuple(segments), sum(stored), symbols)
