"""The subcommands. Each imports what it needs when it runs, so that --help answers at once."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from slimsvm.cli.options import (
    Data,
    Feature,
    Group,
    Ignore,
    Jobs,
    Json,
    Label,
    Model,
    Name,
    Ordered,
    Out,
    RealRows,
    Seed,
    Target,
    app,
)
from slimsvm.errors import InputError

if TYPE_CHECKING:
    from slimsvm.model.integer_model import IntegerModel


class ClassWeight(StrEnum):
    BALANCED = "balanced"


class Form(StrEnum):
    C = "c"
    ARDUINO = "arduino"


@app.command()
def design(
    data: Data,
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
    class_weight: Annotated[
        ClassWeight | None, Option(help="Count every class equally, however few its rows.")
    ] = None,
    seed: Seed = 0,
    target: Target = "cortex-m0",
    label: Label = None,
    group: Group = None,
    ignore: Ignore = None,
    feature: Feature = None,
    ordered: Ordered = False,
    as_json: Json = False,
    jobs: Jobs = None,
) -> None:
    """Design the smallest classifier for DATA, and write its C and report."""
    from slimsvm.cli import display
    from slimsvm.data.columns import ColumnOptions
    from slimsvm.data.read import read_dataset, read_test_set
    from slimsvm.design import pipeline
    from slimsvm.design.request import Request, parse_bytes
    from slimsvm.outputs import check_replaceable, write_design
    from slimsvm.parallel import Workers
    from slimsvm.targets.names import check_name

    budgets = None if flash is None else parse_bytes(flash), max_vectors, max_instructions
    request = Request(max_loss, *budgets, target, class_weight is not None, seed)
    check_name(name)
    check_replaceable(out, for_design=True)
    columns = ColumnOptions(label, group, ignore or (), feature or (), ordered)
    rows = read_dataset(data, columns)
    test_rows = (
        None if test is None else read_test_set(test, rows.schema, columns, rows.group_column)
    )
    display.show(display.columns_lines(rows), sys.stderr if as_json else sys.stdout)
    with display.progress_bars() as progress:
        result = pipeline.design(rows, request, Workers(jobs, progress), test_rows)
    summary = write_design(result, out, name)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        display.show(display.design_lines(summary, out), sys.stdout)


@app.command()
def predict(
    model: Model,
    data: Data,
    label: Label = None,
    group: Group = None,
    ignore: Ignore = None,
    feature: Feature = None,
    ordered: Ordered = False,
    as_json: Json = False,
    jobs: Jobs = None,
) -> None:
    """Print the label of each row of DATA, one a line."""
    from slimsvm.data.columns import ColumnOptions
    from slimsvm.data.read import read_rows
    from slimsvm.model.file import load

    loaded = load(model)
    X = read_rows(
        data, loaded.schema, ColumnOptions(label, group, ignore or (), feature or (), ordered)
    )
    labels = [str(each) for each in loaded.predict(X, jobs=jobs).tolist()]
    print(json.dumps({"labels": labels}) if as_json else "\n".join(labels))


def _integer_model(path: Path) -> "IntegerModel":
    from slimsvm.model.file import load
    from slimsvm.model.integer_model import IntegerModel

    model = load(path)
    if not isinstance(model, IntegerModel):
        raise InputError(f"{path} holds a real-valued model; give the one that design wrote")
    return model


@app.command()
def export(
    model: Model,
    to: Annotated[Form, Option(help="C files, or an Arduino library.")],
    out: Annotated[Path, Option(metavar="DIR", help="Other files in it are left alone.")],
    name: Name = "model",
    data: RealRows = None,
    label: Label = None,
    group: Group = None,
    ignore: Ignore = None,
    feature: Feature = None,
    ordered: Ordered = False,
    as_json: Json = False,
    jobs: Jobs = None,
) -> None:
    """Write a model's code into a folder."""
    from slimsvm.cli import display
    from slimsvm.data.columns import ColumnOptions
    from slimsvm.data.read import read_rows
    from slimsvm.files import write_files
    from slimsvm.targets.c.arduino import arduino_files
    from slimsvm.targets.c.writer import c_files

    loaded = _integer_model(model)
    columns = ColumnOptions(label, group, ignore or (), feature or (), ordered)
    X = None if data is None else read_rows(data, loaded.schema, columns)
    files = c_files(loaded, name, X) if to is Form.C else arduino_files(loaded, name, X)
    written = [str(path) for path in write_files(out, files)]
    if as_json:
        print(json.dumps({"files": written, "hash": f"{loaded.hash:08X}"}))
    else:
        display.show([("Wrote", path) for path in written], sys.stdout)


@app.command()
def measure(
    model: Model, target: Target = "cortex-m0", as_json: Json = False, jobs: Jobs = None
) -> None:
    """Build a model for a chip, run it on a simulator, and report its cost."""
    from slimsvm.cli import display
    from slimsvm.targets.c import measure as measuring
    from slimsvm.targets.c.chips import chip_named

    figures = asdict(measuring.measure(_integer_model(model), chip_named(target)))
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        display.show(display.measurement_lines(figures), sys.stdout)
