"""The subcommands that examine a model or the data: certify, study and reproduce."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slimsvm.cli.options import (
    Data,
    Feature,
    Group,
    Ignore,
    Jobs,
    Json,
    Label,
    Model,
    Ordered,
    Out,
    Seed,
    app,
)

if TYPE_CHECKING:
    from slimsvm.report.study import StudyReport


class Study(StrEnum):
    PRECISION = "precision"
    PERTURBATION = "perturbation"


class Paper(StrEnum):
    PRECISION = "precision"


class Validation(StrEnum):
    LEAVE_ONE_OUT = "leave-one-out"
    K_FOLD = "k-fold"
    HOLD_OUT = "hold-out"


Trials = Annotated[
    int | None, Option(min=1, max=10**9, metavar="N", help="Random trials at each level of noise.")
]


def _deliver(report: "StudyReport", out: Path, as_json: bool) -> None:
    from slimsvm.cli import display
    from slimsvm.outputs import write_study

    summary = write_study(report, out)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print("\n".join(report.findings))
        display.show([("Wrote", f"{out}: {', '.join(summary['files'])}")], sys.stdout)


@app.command()
def certify(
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
    """Prove how many bits keep the label of each row of DATA."""
    from slimsvm.cli import display
    from slimsvm.data.columns import ColumnOptions
    from slimsvm.data.read import read_rows
    from slimsvm.model.file import load
    from slimsvm.parallel import Workers
    from slimsvm.precision import bounds
    from slimsvm.report.certificate import certificate_summary

    loaded, columns = load(model), ColumnOptions(label, group, ignore or (), feature or (), ordered)
    summary = certificate_summary(
        bounds.certify(loaded, read_rows(data, loaded.schema, columns), Workers(jobs))
    )
    if as_json:
        print(json.dumps(summary))
    else:
        display.show(display.certificate_lines(summary), sys.stdout)


@app.command()
def study(
    kind: Annotated[Study, Argument(metavar="precision|perturbation")],
    data: Data,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Study this model on DATA, and train none.")
    ] = None,
    out: Out = Path("slimsvm-study"),
    validation: Annotated[Validation | None, Option(help="Default: by the number of rows.")] = None,
    folds: Annotated[int, Option(min=2, max=100, metavar="K", help="For k-fold.")] = 5,
    C: Annotated[float | None, Option("--C", help="With --gamma, in place of a search.")] = None,
    gamma: Annotated[float | None, Option(help="For features of unit variance.")] = None,
    trials: Trials = None,
    seed: Seed = 0,
    label: Label = None,
    group: Group = None,
    ignore: Ignore = None,
    feature: Feature = None,
    ordered: Ordered = False,
    as_json: Json = False,
    jobs: Jobs = None,
) -> None:
    """Study how rounding, or noise on the parameters, changes an SVM's answers on DATA."""
    from slimsvm.cli import display
    from slimsvm.data.columns import ColumnOptions
    from slimsvm.data.read import read_dataset, read_test_set
    from slimsvm.design import examination
    from slimsvm.model.file import load
    from slimsvm.outputs import check_replaceable
    from slimsvm.parallel import Workers
    from slimsvm.report.precision import perturbation_report, precision_report

    check_replaceable(out, for_design=False)
    columns = ColumnOptions(label, group, ignore or (), feature or (), ordered)
    plan = examination.Plan(
        load(model) if model else None, validation, folds, C, gamma, trials, seed
    )
    rows = (
        read_test_set(data, plan.model.schema, columns)
        if plan.model
        else read_dataset(data, columns)
    )
    display.show(display.columns_lines(rows), sys.stderr if as_json else sys.stdout)
    with display.progress_bars() as progress:
        workers = Workers(jobs, progress)
        if kind is Study.PRECISION:
            report = precision_report(*examination.precision(rows, plan, workers))
        else:
            report = perturbation_report(examination.perturbation(rows, plan, workers))
    _deliver(report, out, as_json)


@app.command()
def reproduce(
    paper: Annotated[Paper, Argument(metavar="precision")],
    out: Out = Path("slimsvm-study"),
    trials: Trials = None,
    as_json: Json = False,
    jobs: Jobs = None,
) -> None:
    """Redraw a paper's figures, and print our results beside its own."""
    from slimsvm.cli import display
    from slimsvm.outputs import check_replaceable
    from slimsvm.parallel import Workers
    from slimsvm.report.precision import reproduction_report
    from slimsvm.studies.lesser import reproduce_precision
    from slimsvm.studies.perturbation import FULL_TRIALS

    check_replaceable(out, for_design=False)
    with display.progress_bars() as progress:
        result = reproduce_precision(trials or FULL_TRIALS, Workers(jobs, progress))
    _deliver(reproduction_report(result), out, as_json)
