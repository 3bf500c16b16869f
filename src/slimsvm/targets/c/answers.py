"""Holding compiled code to Python's answers."""

from __future__ import annotations

import ctypes
import platform
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import VerificationError
from slimsvm.model.answers import Decisions
from slimsvm.model.encoder import float_bits
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c.results import RESULT_COLUMNS, result_table
from slimsvm.targets.c.selftest_streams import answer_table
from slimsvm.targets.c.toolchain import zig
from slimsvm.targets.c.writer import c_sources, render
from slimsvm.targets.streams import EXTREME_STREAMS, stream_length

_FIRST_SCORE = 4
"""In each row that host_driver.c gives, three classes and the flags come before the scores."""
_FIRST_FEATURE = 1 + len(RESULT_COLUMNS)
"""In each decision's row, the position and the result come before the features."""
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


def require_decisions(got: Ints, model: IntegerModel, expected: Decisions, where: str) -> None:
    """As `require_equal`, for all that the C said of a stream, laid out as by `answer_table`."""
    table = answer_table(model, expected)
    require_equal(np.array([len(got)]), np.array([len(table)]), "counts of decisions", where)
    first_score = _FIRST_FEATURE + len(model.schema.features)
    for what, columns in (
        ("times of decisions", slice(0, 1)),
        ("features", slice(_FIRST_FEATURE, first_score)),
        ("scores", slice(first_score, None)),
    ):
        require_equal(got[:, columns], table[:, columns], what, where)
    _require_columns(got[:, 1:_FIRST_FEATURE], table[:, 1:_FIRST_FEATURE], where)


def require_results(got: Ints, model: IntegerModel, rows: Floats, where: str) -> None:
    """As `require_equal`, for what `model_decide` said of the rows, as in a `result_table`."""
    _require_columns(got, result_table(model.answers(rows), model.flags(rows)), where)


def _require_columns(got: Ints, expected: Ints, where: str) -> None:
    for column, what in enumerate(RESULT_COLUMNS):
        require_equal(got[:, column], expected[:, column], what, where)


def as_stored_samples(model: IntegerModel, samples: Floats) -> NDArray[Any]:
    """Checked samples [sample, channel] as an array of the C's `model_sample_t`."""
    assert model.front_end
    if not model.front_end.sampler.whole:
        return np.ascontiguousarray(samples, np.float32)
    with np.errstate(invalid="ignore"):  # a channel that is not used may hold anything
        return np.ascontiguousarray(samples, np.int16)


def host_library(model: IntegerModel, target: str | None = None) -> AbstractContextManager[Path]:
    """Build a shared library of the host driver, for this computer or a zig target triple.

    It exports `run_rows`, or for a model of recordings `run_streams`.
    It links no C library, which zig would take minutes to build for Windows.
    """
    flags = ["-O2", "-shared", "-fPIC", "-nostdlib", "-ffreestanding"]
    if target:
        flags += ["-target", target]
    if "windows" in (target or platform.system().lower()):
        flags.append("-rtlib=compiler-rt")  # for the stack probe of a frame over 4 kB
    sources = c_sources(model) | {"driver.c": render("host_driver.c.jinja", model, "model")}
    return zig(*flags).build(sources)


def check_on_host(
    model: IntegerModel, X: Floats, workers: Workers, bounds: Ints | None = None
) -> int:
    """Compile for this computer, compare every call's results, and return how many were compared.

    Parameters
    ----------
    model : Whose C it is.
    X : [row, feature]. For a model of recordings it is [sample, channel], to which extreme streams
        are added, and each decision counts once.
    workers : They share the rows.
    bounds : Where each recording starts, and the last one ends. By default X is one recording.
    """
    with host_library(model) as path:
        library = ctypes.CDLL(str(path))
        if model.front_end:
            compared = _compare_streams(library, model, model.front_end, X, bounds)
        else:
            _compare(library, model, X, workers)
            compared = len(X)
        if sys.platform == "win32":  # where a loaded library cannot be deleted
            ctypes.windll.kernel32.FreeLibrary(ctypes.c_void_p(library._handle))
    return compared


def _compare_streams(
    library: ctypes.CDLL, model: IntegerModel, front_end: FrontEnd, X: Floats, bounds: Ints | None
) -> int:
    length = stream_length(front_end)
    extremes = [stream.samples(front_end.sampler, length) for stream in EXTREME_STREAMS]
    samples = front_end.samples(X)
    inputs = (
        (samples, np.array([0, len(samples)]) if bounds is None else bounds),
        (np.vstack(extremes), np.arange(len(extremes) + 1) * length),
    )
    return sum(_compare_recordings(library, model, *each) for each in inputs)


def _compare_recordings(
    library: ctypes.CDLL, model: IntegerModel, samples: Floats, bounds: Ints
) -> int:
    expected = model.decisions(samples, bounds)
    count = len(expected.starts)
    columns = _FIRST_FEATURE + len(model.schema.features) + model.rule.score_count
    out = np.zeros((count + 1, columns), np.int64)  # with room to see a decision too many
    stored = as_stored_samples(model, samples)
    resets = np.ascontiguousarray(bounds, np.int64)
    recordings = ctypes.c_int64(len(resets) - 1)
    library.run_streams.restype = ctypes.c_int64
    decided = library.run_streams(
        stored.ctypes, recordings, resets.ctypes, ctypes.c_int64(len(out)), out.ctypes
    )
    require_decisions(out[:decided], model, expected, "on this computer")
    return count


def _compare(library: ctypes.CDLL, model: IntegerModel, X: Floats, workers: Workers) -> None:
    step = int(np.clip(_BATCH_EFFORT // model.vectors.size, *_BATCH_ROWS))
    batches = [X[start : start + step] for start in range(0, len(X), step)]
    workers.map(lambda rows: _compare_batch(library, model, rows), batches, "Checking the C")


def _compare_batch(library: ctypes.CDLL, model: IntegerModel, rows: Floats) -> None:
    bits = float_bits(rows)
    int32 = np.iinfo(np.int32)
    integers = np.clip(np.nan_to_num(rows), int32.min, int32.max).astype(np.int32, order="C")
    first_result = _FIRST_SCORE + model.rule.score_count
    result_columns = 2 * len(RESULT_COLUMNS) if model.has_results else 0
    out = np.empty((len(rows), first_result + result_columns), np.int64)
    library.run_rows(ctypes.c_int64(len(rows)), bits.ctypes, integers.ctypes, out.ctypes)
    plain_classes, detail_classes, integer_classes, flags = out[:, :_FIRST_SCORE].T

    where = "on this computer"
    scores = model.in_batches(model.score_batch, rows)
    classes = model.class_indices(rows) if model.guard else model.rule.decide(scores)
    require_equal(out[:, _FIRST_SCORE:first_result], scores, "scores", where)
    require_equal(plain_classes, classes, "classes", where)
    require_equal(detail_classes, classes, "classes", where)
    require_equal(integer_classes, model.class_indices(integers), "classes for integers", where)
    require_equal(flags, model.flags(rows), "flags", where)
    if model.has_results:
        for_floats, for_integers = np.hsplit(out[:, first_result:], 2)
        require_results(for_floats, model, rows, where)
        require_results(for_integers, model, integers.astype(np.float64), where)
