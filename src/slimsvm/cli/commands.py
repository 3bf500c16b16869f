"""The subcommands. Each imports what it needs when it runs, so that --help answers at once."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from slimsvm.cli.options import Data, Model, Name, Out, ScaleFile, Seed, command
from slimsvm.cli.run import LongRun, Run
from slimsvm.data.options import ColumnOptions
from slimsvm.errors import InputError

Target = Annotated[str, Option(metavar="CHIP", help="cortex-m0, cortex-m4, rv32 or atmega328p.")]
Lanes = Annotated[
    int | None, Option(metavar="N", help="Sums that each stage of a core works on at once.")
]
RealRows = Annotated[
    Path | None,
    Option("--data", metavar="DATA", help="Real rows: for the self-test, and the input range."),
]


class ClassWeight(StrEnum):
    BALANCED = "balanced"


class Form(StrEnum):
    C = "c"
    ARDUINO = "arduino"
    VERILOG = "verilog"


@command()
def design(
    data: Data,
    columns: ColumnOptions,
    run: LongRun,
    out: Out = Path("slimsvm-out"),
    name: Name = "model",
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Test rows. Default: a quarter of DATA.")
    ] = None,
    given: Annotated[
        Path | None, Option("--from", metavar="MODEL", help="Shrink this SVM, and train none.")
    ] = None,
    scale_file: ScaleFile = None,
    max_loss: Annotated[
        float | None,
        Option(metavar="POINTS", help="Accuracy to give up. Default: 0.5, or any under a budget."),
    ] = None,
    flash: Annotated[str | None, Option(metavar="SIZE", help="A budget, such as 2kB.")] = None,
    max_vectors: Annotated[int | None, Option(metavar="N", help="A budget.")] = None,
    max_instructions: Annotated[
        int | None, Option(metavar="N", help="A budget for the slowest prediction.")
    ] = None,
    snr: Annotated[
        float | None, Option(metavar="DB", help="Train and choose for this much added noise.")
    ] = None,
    adc_bits: Annotated[
        int | None, Option(metavar="N", help="Train and choose for readings of so few bits.")
    ] = None,
    class_weight: Annotated[
        ClassWeight | None, Option(help="Count every class equally, however few its rows.")
    ] = None,
    seed: Seed = 0,
    target: Target = "cortex-m0",
) -> None:
    """Design the smallest classifier for DATA, as C and a report."""
    from slimsvm.cli import display
    from slimsvm.data.read.labelled import read_dataset, read_for_model, read_test_set
    from slimsvm.designer.request import Request, parse_bytes
    from slimsvm.importers.files import open_model
    from slimsvm.runtime.caches import require_loadable_builds
    from slimsvm.runtime.folders import check_replaceable
    from slimsvm.targets.c.toolchain import has_mcu_extra
    from slimsvm.targets.names import check_name

    budgets = None if flash is None else parse_bytes(flash), max_vectors, max_instructions
    request = Request(max_loss, *budgets, target, class_weight is not None, seed, snr, adc_bits)
    check_name(name)
    check_replaceable(out, for_design=True)
    if has_mcu_extra():
        require_loadable_builds()
    if scale_file and not given:
        raise InputError("--scale-file goes with a LIBSVM model, given with --from")
    model = open_model(given, scale_file) if given else None
    rows = read_for_model(data, model.schema, columns) if model else read_dataset(data, columns)
    test_rows = None if test is None else read_test_set(test, rows, columns)
    run.tell(display.columns_lines(rows))

    # Only now, so that a bad file is refused before the slow imports.
    from slimsvm.api.outputs import write_design
    from slimsvm.evidence import pipeline

    with run.workers() as workers:
        result = pipeline.design(rows, request, workers, test_rows, model)
    summary = write_design(result, out, name)
    run.finish(summary, display.design_lines(summary, out))


@command()
def predict(
    model: Model, data: Data, columns: ColumnOptions, run: Run, scale_file: ScaleFile = None
) -> None:
    """Print the label of each row of DATA, one a line."""
    import numpy as np

    from slimsvm.cli import display
    from slimsvm.data.read.rows import missing_note, stream_rows
    from slimsvm.importers.files import open_model
    from slimsvm.lower.units import check_units_to_predict
    from slimsvm.runtime.arrays import Ints

    loaded, missing = open_model(model, scale_file), 0
    classes: list[Ints] = []
    # A byte a row is kept, so that a fault late in the file leaves nothing half printed.
    for X in stream_rows(data, loaded.schema, columns):
        if not classes:
            check_units_to_predict(loaded, X)
        classes.append(loaded.class_indices(X, run.jobs).astype(np.uint8))
        missing += int(np.isnan(X).sum())
    display.show([("Note", note) for note in missing_note(missing)], sys.stderr)
    display.show_labels(loaded.schema.labels, classes, run.as_json)


@command()
def export(
    model: Model,
    to: Annotated[Form, Option(help="C files, an Arduino library, or an FPGA core.")],
    out: Annotated[Path, Option(metavar="DIR", help="Other files in it are left alone.")],
    columns: ColumnOptions,
    run: Run,
    name: Name = "model",
    data: RealRows = None,
    lanes: Lanes = None,
    scale_file: ScaleFile = None,
) -> None:
    """Write a model's code into a folder."""
    from slimsvm.api import export as exports
    from slimsvm.cli import display
    from slimsvm.importers.files import open_model

    loaded, X = open_model(model, scale_file), None
    if data:
        from slimsvm.data.read.rows import read_rows

        X = read_rows(data, loaded.schema, columns)
    summary = exports.export(loaded, out, to, name, X, lanes).summary()
    run.finish(summary, display.export_lines(summary))


@command()
def measure(
    model: Model,
    run: Run,
    target: Annotated[
        str, Option(metavar="CHIP", help="cortex-m0, cortex-m4, rv32, atmega328p or ice40-up5k.")
    ] = "cortex-m0",
    lanes: Lanes = None,
    scale_file: ScaleFile = None,
) -> None:
    """Build a model for a chip, and report its cost."""
    from slimsvm.cli import display
    from slimsvm.importers.files import open_model
    from slimsvm.lower.whole import to_integer
    from slimsvm.targets.c import measure as mcu
    from slimsvm.targets.c.chips import chip_named
    from slimsvm.targets.verilog import measure as fpga

    integer = to_integer(open_model(model, scale_file))
    if target == fpga.TARGET:
        figures = asdict(fpga.measure(integer, lanes))
        run.finish(figures, display.synthesis_lines(figures))
    elif lanes is not None:
        raise InputError(f"--lanes applies to --target {fpga.TARGET} alone")
    else:
        figures = asdict(mcu.measure(integer, chip_named(target)))
        run.finish(figures, display.measurement_lines(figures))


@command()
def certify(
    model: Model, data: Data, columns: ColumnOptions, run: Run, scale_file: ScaleFile = None
) -> None:
    """Prove how many bits keep the label of each row of DATA."""
    from slimsvm.cli import display
    from slimsvm.data.read.rows import read_rows
    from slimsvm.importers.files import open_model
    from slimsvm.lower.units import check_units
    from slimsvm.precision import bounds
    from slimsvm.report.certificate import certificate_summary

    loaded = open_model(model, scale_file)
    X = read_rows(data, loaded.schema, columns)
    check_units(loaded, X)
    loaded = loaded.fixed_width(X)
    with run.workers() as workers:
        summary = certificate_summary(bounds.certify(loaded, loaded.rows(X), workers))
    run.finish(summary, display.certificate_lines(summary))
