"""What a model costs on a chip."""

from __future__ import annotations

from numpy.typing import ArrayLike

from slimsvm.api.inputs import Model, PathLike, as_model
from slimsvm.errors import InputError, option
from slimsvm.lower.whole import to_integer
from slimsvm.targets.c import measure as microcontroller
from slimsvm.targets.c.chips import chip_named
from slimsvm.targets.verilog import measure as fpga


def measure(
    model: PathLike | Model,
    target: str = "cortex-m0",
    *,
    X: ArrayLike | None = None,
    lanes: int | None = None,
    scale_file: PathLike | None = None,
) -> microcontroller.Measurement | fpga.Synthesis:
    """Build a model for a chip, check its answers there, and report its cost.

    Parameters
    ----------
    model : A model or its file. A real-valued one is measured as `export` would write it.
    target : "cortex-m0", "cortex-m4", "rv32" or "atmega328p", with the `mcu` extra; or the FPGA
        "ice40-up5k", with the `fpga` extra.
    X : [row, feature] real readings to count instructions on. By default rows are made up. For a
        model of recordings, [sample, channel] of one recording.
    lanes : For the FPGA, the sums that each stage works on at once.
    scale_file : svm-scale's ranges, for a LIBSVM file.

    Returns
    -------
    The figures of `slimsvm measure --json`, by attribute or by key: `flash_bytes`, `ram_bytes`,
    `instructions` and more; or for the FPGA `luts`, `mhz`, `cycles` and more.
    """
    integer = to_integer(as_model(model, scale_file), X)
    if target == fpga.TARGET:
        return fpga.measure(integer, lanes)
    if lanes is not None:
        raise InputError(f"{option('lanes')} applies to {option('target', fpga.TARGET)} alone")
    checked = integer.front_end.samples if integer.front_end else integer.rows
    return microcontroller.measure(integer, chip_named(target), None if X is None else checked(X))
