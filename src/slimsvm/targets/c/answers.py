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

_FIRST_SCORE = 4
"""In each row that host_driver.c gives, three classes and the flags come before the scores."""
_BATCH_EFFORT = 2**27
"""About how many multiplications one batch of rows takes."""
_BATCH_ROWS = 100, 10_000
"""The fewest and the most."""


def require_equal(got: Ints, expected: Ints, what: str, where: str) -> None:
    """Raise VerificationError unless the C's answers are Python's, saying `what` and `where`."""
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
    """Compile for this computer, and compare every call's results on X [row, feature]."""
    with host_library(model) as path:
        library = ctypes.CDLL(str(path))
        _compare(library, model, X, workers)
        if sys.platform == "win32":  # where a loaded library cannot be deleted
            ctypes.windll.kernel32.FreeLibrary(ctypes.c_void_p(library._handle))


def _compare(library: ctypes.CDLL, model: IntegerModel, X: Floats, workers: Workers) -> None:
    step = int(np.clip(_BATCH_EFFORT // model.vectors.size, *_BATCH_ROWS))
    batches = [X[start : start + step] for start in range(0, len(X), step)]
    workers.map(lambda rows: _compare_batch(library, model, rows), batches, "Checking the C")


def _compare_batch(library: ctypes.CDLL, model: IntegerModel, rows: Floats) -> None:
    bits = float_bits(rows)
    int32 = np.iinfo(np.int32)
    integers = np.clip(np.nan_to_num(rows), int32.min, int32.max).astype(np.int32, order="C")
    out = np.empty((len(rows), _FIRST_SCORE + model.rule.score_count), np.int64)
    library.run_rows(ctypes.c_int64(len(rows)), bits.ctypes, integers.ctypes, out.ctypes)
    plain_classes, detail_classes, integer_classes, flags = out[:, :_FIRST_SCORE].T

    where = "on this computer"
    scores = model.in_batches(model.score_batch, rows)
    classes = model.rule.decide(scores)
    require_equal(out[:, _FIRST_SCORE:], scores, "scores", where)
    require_equal(plain_classes, classes, "classes", where)
    require_equal(detail_classes, classes, "classes", where)
    require_equal(integer_classes, model.class_indices(integers), "classes for integers", where)
    require_equal(flags, model.flags(rows), "flags", where)
