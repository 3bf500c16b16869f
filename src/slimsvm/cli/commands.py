"""The subcommands. Each imports what it needs when it runs, so that --help answers at once."""

import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slimsvm.cli.options import Data, Model, Name, Out, ScaleFile, Seed, command
from slimsvm.cli.run import LongRun, Run
from slimsvm.data.options import ColumnOptions

DataFiles = Annotated[
    list[Path], Argument(help="Files, a folder or a zip; or example:NAME or artificial:NAME.")
]
Target = Annotated[str, Option(metavar="CHIP", help="cortex-m0, cortex-m4, rv32 or atmega328p.")]
Lanes = Annotated[
    int | None, Option(metavar="N", help="Sums that each stage of a core works on at once.")
]
RealRows = Annotated[
    Path | None,
    Option("--data", metavar="DATA", help="Real rows: for the self-test, and the input range."),
]


class Form(StrEnum):
    """What to export."""

    C = "c"
    ARDUINO = "arduino"
    CMAKE = "cmake"
    VERILOG = "verilog"


@command(
    examples=[
        "design example:ionosphere",
        "design imu.csv --group subject --flash 2kB",
        "design imu.csv --group subject --test-folds 5",
        "design gestures/ --rate 100 --window 1.5s",
        "design healthy.csv --anomaly --false-alarms 1%",
        "design rows.csv --from svc.json",
    ]
)
def design(
    data: DataFiles,
    columns: ColumnOptions,
    run: LongRun,
    out: Out = Path("slimsvm-out"),
    name: Name = "model",
    test: Annotated[
        Path | None, Option(metavar="DATA", help="What to test on. Default: a quarter of DATA.")
    ] = None,
    test_folds: Annotated[
        int | None,
        Option(metavar="K", help="Design K more times, to test every row once. All rows train."),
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
    ram: Annotated[str | None, Option(metavar="SIZE", help="A budget for state and stack.")] = None,
    max_vectors: Annotated[int | None, Option(metavar="N", help="A budget.")] = None,
    max_instructions: Annotated[
        int | None, Option(metavar="N", help="A budget for the slowest call.")
    ] = None,
    window: Annotated[
        str | None,
        Option(metavar="N|2.5s|auto", help="The samples for a decision. DATA is then recordings."),
    ] = None,
    hop: Annotated[
        str | None, Option(metavar="N|1s", help="Between two decisions. Default: the window.")
    ] = None,
    snr: Annotated[
        float | None, Option(metavar="DB", help="Train and choose for this much added noise.")
    ] = None,
    adc_bits: Annotated[
        int | None, Option(metavar="N", help="Train and choose for readings of so few bits.")
    ] = None,
    class_weight: Annotated[
        list[str] | None,
        Option(metavar="LABEL=W|balanced", help="What a miss of a class costs. May be repeated."),
    ] = None,
    min_recall: Annotated[
        list[str] | None,
        Option(metavar="LABEL=98%", help="The recall that a class must have. May be repeated."),
    ] = None,
    unknown: Annotated[
        str | None,
        Option(metavar="5%", help="Answer unknown for strange inputs, and so many ordinary ones."),
    ] = None,
    anomaly: Annotated[
        bool, Option("--anomaly", help="Learn normal data alone, and tell anomalies from it.")
    ] = False,
    normal: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="Under --anomaly, a label that is normal. May be repeated."),
    ] = None,
    false_alarms: Annotated[
        str | None, Option(metavar="1%", help="Under --anomaly, the alarms on normal data.")
    ] = None,
    seed: Seed = 0,
    target: Target = "cortex-m0",
) -> None:
    """Design the smallest classifier for DATA, as C and a report."""
    from slimsvm.api.job import prepare_design
    from slimsvm.designer.request import Request
    from slimsvm.report.design_lines import design_lines

    request = Request.parse(
        max_loss=max_loss,
        flash=flash,
        ram=ram,
        window=window,
        hop=hop,
        max_vectors=max_vectors,
        max_instructions=max_instructions,
        target=target,
        class_weight=class_weight,
        min_recall=min_recall,
        unknown=unknown,
        anomaly=anomaly,
        false_alarms=false_alarms,
        snr=snr,
        adc_bits=adc_bits,
        seed=seed,
    )
    job = prepare_design(
        data,
        test,
        given,
        request=request,
        columns=replace(columns, anomaly=anomaly, normal=normal or ()),
        test_folds=test_folds,
        scale_file=scale_file,
        name=name,
        out=out,
    )
    run.tell(job.lines())
    with run.workers() as workers:
        result = job.run(workers)
    result.write(out)
    summary = result.summary
    wrote = "Wrote", f"{out}: {', '.join(summary.files)}"
    run.finish(summary.as_dict(), [*design_lines(summary), wrote])


@command(
    examples=[
        "evaluate slimsvm-out/model.json field.csv",
        "evaluate slimsvm-out new-people/ --json",
        "evaluate pump-out log.csv --normal ok",
    ]
)
def evaluate(
    model: Model,
    data: DataFiles,
    columns: ColumnOptions,
    run: Run,
    normal: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="For a one-class model, a normal label. May be repeated."),
    ] = None,
    scale_file: ScaleFile = None,
) -> None:
    """Score a model on labelled DATA, and find what has drifted."""
    from slimsvm.api.evaluate import evaluate

    found = evaluate(
        model, data, columns, normal=normal or (), scale_file=scale_file, jobs=run.jobs
    )
    run.finish(found.as_dict(), found.lines())


@command(examples=["predict slimsvm-out/model.json new.csv", "predict slimsvm-out logs/ --details"])
def predict(
    model: Model,
    data: DataFiles,
    columns: ColumnOptions,
    run: Run,
    scale_file: ScaleFile = None,
    details: Annotated[
        bool, Option("--details", help="Also the confidence, the novelty, and what is strange.")
    ] = False,
) -> None:
    """Print the label of each row of DATA, or of each decision on its recordings."""
    from slimsvm.api.inputs import as_model
    from slimsvm.api.predict import predict_files
    from slimsvm.cli import display

    loaded = as_model(model, scale_file)
    predictions = predict_files(loaded, data, columns, run.jobs, details=details)
    display.show([("Note", note) for note in predictions.notes], sys.stderr)
    labels, batches = loaded.answer_labels, predictions.batches
    if details:
        display.show_details(labels, loaded.schema.features, batches, as_json=run.as_json)
    else:
        display.show_labels(labels, batches, as_json=run.as_json)


@command(
    examples=[
        "export slimsvm-out --out firmware",
        "export slimsvm-out --candidate 12 --out firmware",
        "export slimsvm-out/model.json --to verilog --out core",
        "export svc.json --data rows.csv --out firmware",
    ]
)
def export(
    model: Model,
    columns: ColumnOptions,
    run: Run,
    to: Annotated[
        Form, Option(help="C files, an Arduino or CMake library, or an FPGA core.")
    ] = Form.C,
    out: Annotated[Path, Option(metavar="DIR", help="Other files in it are left alone.")] = Path(
        "slimsvm-export"
    ),
    candidate: Annotated[
        int | None,
        Option(metavar="N", help="Of a design's folder: this point of its report's plot."),
    ] = None,
    name: Annotated[
        str | None, Option(help="Starts every C name and file name. Default: the design's.")
    ] = None,
    data: RealRows = None,
    lanes: Lanes = None,
    scale_file: ScaleFile = None,
) -> None:
    """Write a model's code into a folder."""
    from slimsvm.api.export import export
    from slimsvm.api.opened import Opened

    opened = Opened.of(model, candidate, scale_file)
    X = None
    if data:
        from slimsvm.api.predict import readings_for

        X = readings_for(opened.model, data, columns)
    written = export(opened, out, to=to, name=name, X=X, lanes=lanes)
    run.finish(written.summary(), written.lines())


@command(examples=["measure slimsvm-out --target cortex-m4", "measure svc.json --target rv32"])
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
    from slimsvm.api.measure import measure
    from slimsvm.report.lines import measurement_lines

    figures = measure(model, target, lanes=lanes, scale_file=scale_file)
    run.finish(figures.as_dict(), measurement_lines(figures))


@command(examples=["certify slimsvm-out/model.json rows.csv"])
def certify(
    model: Model, data: Data, columns: ColumnOptions, run: Run, scale_file: ScaleFile = None
) -> None:
    """Prove how many bits keep the label of each row of DATA."""
    from slimsvm.api.certify import certify
    from slimsvm.api.inputs import as_model
    from slimsvm.api.predict import readings_for
    from slimsvm.report.lines import proof_lines

    loaded = as_model(model, scale_file)
    X = readings_for(loaded, data, columns)
    with run.workers() as workers:
        proof = certify(loaded, X, workers=workers)
    run.finish(proof.as_dict(), proof_lines(proof))
