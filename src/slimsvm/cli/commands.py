"""The subcommands. Each imports what it needs when it runs, so that --help answers at once."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from slimsvm.cli.options import Data, Model, Name, Out, Seed, command
from slimsvm.cli.run import Run
from slimsvm.data.options import ColumnOptions
from slimsvm.errors import InputError

if TYPE_CHECKING:
    from slimsvm.model.integer_model import IntegerModel

Target = Annotated[str, Option(metavar="CHIP", help="cortex-m0, cortex-m4, rv32 or atmega328p.")]
RealRows = Annotated[Path | None, Option("--data", metavar="DATA", help="Real rows to test with.")]


class ClassWeight(StrEnum):
    BALANCED = "balanced"


class Form(StrEnum):
    C = "c"
    ARDUINO = "arduino"


@command()
def design(
    data: Data,
    columns: ColumnOptions,
    run: Run,
    out: Out = Path("slimsvm-out"),
    name: Name = "model",
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Test rows. Default: a quarter of DATA.")
    ] = None,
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
    """Design the smallest classifier for DATA, and write its C and report."""
    from slimsvm.cli import display
    from slimsvm.data.read import read_dataset, read_test_set
    from slimsvm.design import pipeline
    from slimsvm.design.request import Request, parse_bytes
    from slimsvm.outputs import check_replaceable, write_design
    from slimsvm.targets.names import check_name

    budgets = None if flash is None else parse_bytes(flash), max_vectors, max_instructions
    request = Request(max_loss, *budgets, target, class_weight is not None, seed, snr, adc_bits)
    check_name(name)
    check_replaceable(out, for_design=True)
    rows = read_dataset(data, columns)
    test_rows = (
        None if test is None else read_test_set(test, rows.schema, columns, rows.group_column)
    )
    run.tell(display.columns_lines(rows))
    with run.workers() as workers:
        result = pipeline.design(rows, request, workers, test_rows)
    summary = write_design(result, out, name)
    run.finish(summary, display.design_lines(summary, out))


@command()
def predict(model: Model, data: Data, columns: ColumnOptions, run: Run) -> None:
    """Print the label of each row of DATA, one a line."""
    from slimsvm.data.read import read_rows
    from slimsvm.model.file import load

    loaded = load(model)
    X = read_rows(data, loaded.schema, columns)
    labels = [str(each) for each in loaded.predict(X, jobs=run.jobs).tolist()]
    print(json.dumps({"labels": labels}) if run.as_json else "\n".join(labels))


def _integer_model(path: Path) -> "IntegerModel":
    from slimsvm.model.file import load
    from slimsvm.model.integer_model import IntegerModel

    model = load(path)
    if not isinstance(model, IntegerModel):
        raise InputError(f"{path} holds a real-valued model; give the one that design wrote")
    return model


@command()
def export(
    model: Model,
    to: Annotated[Form, Option(help="C files, or an Arduino library.")],
    out: Annotated[Path, Option(metavar="DIR", help="Other files in it are left alone.")],
    columns: ColumnOptions,
    run: Run,
    name: Name = "model",
    data: RealRows = None,
) -> None:
    """Write a model's code into a folder."""
    from slimsvm.data.read import read_rows
    from slimsvm.files import write_files
    from slimsvm.targets.c.arduino import arduino_files
    from slimsvm.targets.c.writer import c_files

    loaded = _integer_model(model)
    X = None if data is None else read_rows(data, loaded.schema, columns)
    files = c_files(loaded, name, X) if to is Form.C else arduino_files(loaded, name, X)
    written = [str(path) for path in write_files(out, files)]
    run.finish({"files": written, "hash": f"{loaded.hash:08X}"}, [("Wrote", p) for p in written])


@command()
def measure(model: Model, run: Run, target: Target = "cortex-m0") -> None:
    """Build a model for a chip, run it on a simulator, and report its cost."""
    from slimsvm.cli import display
    from slimsvm.targets.c import measure as measuring
    from slimsvm.targets.c.chips import chip_named

    figures = asdict(measuring.measure(_integer_model(model), chip_named(target)))
    run.finish(figures, display.measurement_lines(figures))


@command()
def certify(model: Model, data: Data, columns: ColumnOptions, run: Run) -> None:
    """Prove how many bits keep the label of each row of DATA."""
    from slimsvm.cli import display
    from slimsvm.data.read import read_rows
    from slimsvm.model.file import load
    from slimsvm.precision import bounds
    from slimsvm.report.certificate import certificate_summary

    loaded = load(model)
    X = read_rows(data, loaded.schema, columns)
    with run.workers() as workers:
        summary = certificate_summary(bounds.certify(loaded, X, workers))
    run.finish(summary, display.certificate_lines(summary))
