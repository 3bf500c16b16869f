"""The rate of recordings, and the gaps in them, from a column of times."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.clocks import TICKS_A_SECOND, ticks_since_1970
from slimsvm.data.read.column import Column
from slimsvm.data.read.files import Files
from slimsvm.data.read.recordings.wanted import Wanted
from slimsvm.data.recordings import SAME_RATE, same_rate
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Bools, Floats, Ints

TIME_WORD = re.compile(r"time|date|epoch|elapsed|^(millis|micros|nanos|seconds)|^ms$", re.I)
GAP_STEPS = 2.5
"""A gap is longer than so many usual steps, so that one lost sample ends no recording."""
_BLOCK_STEPS, _FEWEST_STEPS = 200, 8
"""The rate is compared between blocks of at most and at least so many steps."""
_STANDARD_ERRORS = 5
_DIGITS = 4
"""Of a rate that is measured from times. Jitter decides the rest."""
_UNITS = {
    "ns|nsecs?|nanos|nanoseconds?": 1e9,
    "[uµμ]s|[uµμ]secs?|micros|microseconds?": 1e6,
    "ms|msecs?|millis|milliseconds?": 1e3,
    "s|secs?|seconds?": 1.0,
    "min|minutes?": 1 / 60,
    "h|hours?": 1 / 3600,
}
_MILLISECOND_STEPS = 2, 1000
"""Steps of a `timestamp` that are taken for milliseconds, as Arduino sketches write."""
_EDGE_IMPULSE_STEPS = 0.2, 1000
"""The same in files that are named as Edge Impulse names them."""
_SURELY_SECONDS = 0.05
"""In milliseconds, a shorter step would be a rate of over 20 kHz."""
_LONGEST_PERIOD = 100
"""In seconds since 1970. Microseconds since a reset reach that size too, in longer steps."""
_EDGE_IMPULSE_NAME = re.compile(r"[^.]+\..+\.csv")
_WRAPS = 2.0**8, 2.0**16, 2.0**32


class MixedRatesError(Exception):
    """The samples at two rows come at different rates."""

    def __init__(self, rows: tuple[int, int], ratio: float) -> None:
        super().__init__()
        self.rows = rows
        self.ratio = ratio
        """Of the faster, at the first row, to the slower."""


@dataclass(frozen=True, eq=False)
class Timing:
    """What a clock says of the rows."""

    restarts: Bools
    """[row] whether the time goes back before it."""
    gaps: Bools
    """[row] whether samples are missing before it."""
    period: float | None
    """From one sample to the next, in the clock's unit."""


def timing(times: Floats, starts: Bools) -> Timing:
    """Of rows with these `times`, among which recordings are known to begin at `starts`.

    A clock may be coarser than the samples, or stamp a packet of them at once. So steps are taken
    from one tick, where its value changes, to the next.
    """
    changes = np.r_[True, np.diff(times) != 0] | starts
    ticks = np.flatnonzero(changes & np.isfinite(times))
    steps = np.diff(times[ticks])
    rows = np.diff(ticks)
    pieces = np.cumsum(starts)[ticks]
    within = np.diff(pieces) == 0
    forward = within & (steps > 0)
    backward = within & (steps < 0)
    restarts = np.zeros(len(times), bool)
    gaps = np.zeros(len(times), bool)
    restarts[ticks[1:][backward]] = True
    if not forward.any():
        return Timing(restarts, gaps, None)

    low, usual, high = np.quantile(steps[forward], [0.1, 0.5, 0.9], method="lower")
    is_gap = forward & (steps > max(GAP_STEPS * usual, high + 2 * (high - low)))
    # A counter that overflows may run on, so it ends the recording but not the capture.
    wraps = backward & np.any([abs(steps + at - usual) <= usual / 2 for at in _WRAPS], axis=0)
    restarts[ticks[1:][wraps]] = False
    gaps[ticks[1:][is_gap | wraps]] = True
    blocks = np.cumsum(~forward | (np.arange(len(steps)) % _BLOCK_STEPS == 0))
    # Where most steps are long, they are no gaps, but a lower rate.
    long_steps = np.bincount(blocks, is_gap)
    slower = (2 * long_steps > np.bincount(blocks, forward)) & (long_steps >= _FEWEST_STEPS)
    even = forward & (~is_gap | slower[blocks])
    _check_one_rate(steps[even], rows[even], blocks[even], ticks[:-1][even])
    return Timing(restarts, gaps, float(steps[even].sum() / rows[even].sum()))


def _check_one_rate(steps: Floats, rows: Ints, blocks: Ints, ticks: Ints) -> None:
    """Each block's mean period must agree with the others', as far as its jitter lets one tell."""
    _, firsts, blocks, counts = np.unique(
        blocks, return_index=True, return_inverse=True, return_counts=True
    )
    samples = np.bincount(blocks, rows)
    periods = np.bincount(blocks, steps) / samples
    errors = np.sqrt(np.bincount(blocks, (steps - periods[blocks] * rows) ** 2)) / samples
    slack = np.where(counts >= _FEWEST_STEPS, SAME_RATE * periods, np.inf)
    slack += _STANDARD_ERRORS * errors
    fast, slow = np.argmin(periods + slack), np.argmax(periods - slack)
    if periods[fast] + slack[fast] < periods[slow] - slack[slow]:
        places = int(ticks[firsts[fast]]), int(ticks[firsts[slow]])
        raise MixedRatesError(places, float(periods[slow] / periods[fast]))


def stated_unit(clock: Column, period: float) -> float | None:
    """Ticks a second, if the clock's name says so, or its size as a time since 1970."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", clock.name).lower())
    for pattern, unit in _UNITS.items():
        if clock.named and any(re.fullmatch(pattern, word) for word in words):
            return unit
    since_1970 = ticks_since_1970(clock.known.min(), clock.known.max())
    return since_1970 if since_1970 and period <= _LONGEST_PERIOD * since_1970 else None


def tells_time(clock: Column) -> bool:
    """Whether it is named for time, and not for a count of samples."""
    name = clock.name.strip()
    return clock.named and (name.lower() in ("t", "ts") or TIME_WORD.search(name) is not None)


def _likely_unit(clock: Column, period: float, *, edge_impulse: bool) -> float | None:
    """Ticks a second for a clock that does not state them, where one unit alone is usual."""
    if not tells_time(clock):
        return None
    if clock.name.lower() == "timestamp":
        shortest, longest = _EDGE_IMPULSE_STEPS if edge_impulse else _MILLISECOND_STEPS
        if shortest <= period <= longest:
            return 1e3
        if edge_impulse and period > _SURELY_SECONDS:
            return None
    return 1.0 if period < 1 - SAME_RATE and not clock.is_whole else None


def expected_rate(options: ColumnOptions, wanted: Wanted | None) -> float | None:
    """The model's rate, or else the one that was given."""
    if options.rate is not None and not 0 < options.rate < math.inf:
        raise InputError(f"{option('rate', options.rate)}: a rate must be a positive number of Hz")
    if wanted is None or wanted.rate is None:
        return options.rate
    if options.rate is not None and not same_rate(options.rate, wanted.rate):
        raise InputError(
            f"{option('rate', options.rate)} is not the rate of the training recordings, "
            f"{wanted.rate:g} Hz"
        )
    return wanted.rate


def settled_rate(
    found: float | None, where: object, options: ColumnOptions, wanted: Wanted | None
) -> float | None:
    """The rate of files that state `found`. Another that is expected must agree with it."""
    expected = expected_rate(options, wanted)
    if found is None or expected is None or same_rate(found, expected):
        return expected or found
    if wanted and wanted.rate:
        raise InputError(
            f"{where} is sampled at {found:g} Hz, but the training recordings at {expected:g} Hz: "
            "record or resample it at that rate"
        )
    raise InputError(
        f"{where} is sampled at {found:g} Hz, not at {option('rate', f'{expected:g}')}: leave the "
        "option out, or correct the file's times"
    )


def clock_rate(clock: Column, period: float, expected: float | None, files: Files) -> float | None:
    """In Hz, by a clock with this period. None if its unit is in doubt.

    A rate that is `expected` settles the unit, and is refused if no usual unit gives it.
    """
    unit = stated_unit(clock, period)
    if unit is None and expected and tells_time(clock):
        unit = next((each for each in TICKS_A_SECOND if same_rate(each / period, expected)), None)
    if unit is None:
        edge_impulse = all(_EDGE_IMPULSE_NAME.fullmatch(file.path.name) for file in files.files)
        unit = _likely_unit(clock, period, edge_impulse=edge_impulse)
    if unit is None and expected and tells_time(clock) and not same_rate(period, 1):
        raise InputError(
            f"column {clock.name!r} of {files.path} moves on by {period:.{_DIGITS}g} a sample, "
            f"which is not {expected:g} Hz in seconds, milliseconds or any usual unit. If it "
            f"counts other ticks, drop it with {option('ignore', clock.name)}"
        )
    return None if unit is None else float(f"{unit / period:.{_DIGITS}g}")
