"""Holding compiled code to Python's answers."""

from __future__ import annotations

import ctypes
import platform
import sys
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from slimsvm.errors import VerificationError
from slimsvm.model.encoder import float_bits
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c.toolchain import zig
from slimsvm.targets.c.writer import c_sources, render


def require_equal(got: Ints, expected: Ints, what: str, where: str) -> None:
    if len(wrong := np.argwhere(got != expected)):
        raise VerificationError(
            f"the C's {what} differ from Python's {where}: {got[tuple(wrong[0])]} in place of "
            f"{expected[tuple(wrong[0])]}. This is a fault in slimsvm or in the compiler"
        )


def host_library(model: IntegerModel, target: str | None = None) -> AbstractContextManager[Path]:
    """Build a shared library that exports `run_rows`, for this computer or a zig target triple.

    It links no C library, which zig would take minutes to build for Windows.
    """
    flags = ["-O2", "-shared", "-fPIC", "-nostdlib", "-ffreestanding"]
    if target:
        flags += ["-target", target]
    if "windows" in (target or platform.system().lower()):
        flags.append("-rtlib=compiler-rt")  # for the stack probe of a frame over 4 kB
    sources = c_sources(model) | {"driver.c": render("host_driver.c.jinja", model, "model")}
    return zig(*flags).build(sources)


def check_on_host(model: IntegerModel, X: Floats, workers: Workers) -> None:
    """Compile for this computer, and compare every call's results on every row."""
    with host_library(model) as path:
        library = ctypes.CDLL(str(path))
        _compare(library, model, X, workers)
        if sys.platform == "win32":  # where a loaded library cannot be deleted
            ctypes.windll.kernel32.FreeLibrary(ctypes.c_void_p(library._handle))


def _compare(library: ctypes.CDLL, model: IntegerModel, X: Floats, workers: Workers) -> None:
    def check(start: int) -> None:
        rows = X[start : start + step]
        bits = float_bits(rows)
        integers = np.clip(np.nan_to_num(rows), -(2**31), 2**31 - 1).astype(np.int32, order="C")
        out = np.empty((len(rows), 4 + model.rule.score_count), np.int64)
        library.run_rows(ctypes.c_int64(len(rows)), bits.ctypes, integers.ctypes, out.ctypes)
        scores, where = model.in_batches(model.score_batch, rows), "on this computer"
        require_equal(out[:, 4:], scores, "scores", where)
        require_equal(out[:, :2], model.rule.decide(scores)[:, None], "classes", where)
        require_equal(out[:, 2], model.class_indices(integers), "classes for integers", where)
        require_equal(out[:, 3], model.flags(rows), "flags", where)

    step = int(np.clip(2**27 // model.vectors.size, 100, 10_000))
    workers.map(check, range(0, len(X), step), "Checking the C")
