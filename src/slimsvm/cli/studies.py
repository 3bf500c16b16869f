"""The subcommands that write a study's folder: study and reproduce."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slimsvm.cli.options import Data, Out, ScaleFile, Seed, app, command, command_group
from slimsvm.cli.run import LongRun
from slimsvm.data.options import ColumnOptions
from slimsvm.errors import InputError

if TYPE_CHECKING:
    from slimsvm.data.dataset import Dataset
    from slimsvm.model.integer_model import IntegerModel
    from slimsvm.model.kernel_model import KernelModel
    from slimsvm.report.study import StudyReport
    from slimsvm.runtime.parallel import Workers

study = command_group("Study an SVM's grid, or the bits, noise and rows that it needs.")
app.add_typer(study, name="study")

FOLDER = Path("slimsvm-study")


class Paper(StrEnum):
    PRECISION = "precision"
    UNCERTAINTY = "uncertainty"


class ValidationScheme(StrEnum):
    LEAVE_ONE_OUT = "leave-one-out"
    K_FOLD = "k-fold"
    HOLD_OUT = "hold-out"


class NoiseIn(StrEnum):
    TEST = "test"
    BOTH = "both"


Trials = Annotated[
    int | None, Option(min=1, max=10**9, metavar="N", help="Random trials at each level of noise.")
]
GivenModel = Annotated[
    Path | None, Option(metavar="FILE", help="Study this model on DATA, and train none.")
]
ByNu = Annotated[bool, Option("--nu", help="Search over (nu, gamma) in place of (C, gamma).")]


def _deliver(out: Path, run: LongRun, make: "Callable[[Workers], StudyReport]") -> None:
    from slimsvm.api.outputs import write_study
    from slimsvm.runtime.folders import check_replaceable

    check_replaceable(out, for_design=False)
    with run.workers() as workers:
        report = make(workers)
    summary = write_study(report, out)
    wrote = "Wrote", f"{out}: {', '.join(summary['files'])}"
    run.finish(summary, [*(("", finding) for finding in report.findings), wrote])


def _inputs(
    data: Path,
    columns: ColumnOptions,
    run: LongRun,
    path: Path | None = None,
    scale_file: Path | None = None,
) -> "tuple[Dataset, KernelModel | IntegerModel | None]":
    from slimsvm.cli import display
    from slimsvm.data.read.labelled import read_dataset, read_for_model
    from slimsvm.importers.files import open_model
    from slimsvm.lower.units import check_units

    model = open_model(path, scale_file) if path else None
    rows = read_for_model(data, model.schema, columns) if model else read_dataset(data, columns)
    if model:
        check_units(model, rows.X)
    run.tell([*display.columns_lines(rows), *(("Note", note) for note in rows.notes)])
    return rows, model and model.fixed_width(rows.X)


@command(study)
def landscape(
    data: Data,
    columns: ColumnOptions,
    run: LongRun,
    out: Out = FOLDER,
    nu: ByNu = False,
    max_loss: Annotated[
        float, Option(min=0, max=100, metavar="POINTS", help="For the pick with fewest vectors.")
    ] = 1.0,
    max_vectors: Annotated[
        int | None,
        Option(min=1, metavar="N", help="For the capped pick. Default: half the best's."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Error and support vectors on a 90 x 90 grid."""
    from slimsvm.report.landscape import landscape_report
    from slimsvm.studies.landscape import study_landscape

    rows, _ = _inputs(data, columns, run)
    _deliver(
        out,
        run,
        lambda workers: landscape_report(
            study_landscape(rows, nu, max_loss, max_vectors, seed, workers)
        ),
    )


def _add_rounding_study(name: str, purpose: str) -> None:
    def either(
        data: Data,
        columns: ColumnOptions,
        run: LongRun,
        model: GivenModel = None,
        scale_file: ScaleFile = None,
        out: Out = FOLDER,
        validation: Annotated[
            ValidationScheme | None, Option(help="Default: by the size of the data.")
        ] = None,
        folds: Annotated[int, Option(min=2, max=100, metavar="K", help="For k-fold.")] = 5,
        C: Annotated[
            float | None, Option("--C", help="With --gamma, in place of a search.")
        ] = None,
        gamma: Annotated[float | None, Option(help="For features of unit variance.")] = None,
        trials: Trials = None,
        seed: Seed = 0,
    ) -> None:
        from slimsvm.report.precision import perturbation_report, precision_report
        from slimsvm.studies import rounding as examination

        rows, given = _inputs(data, columns, run, model, scale_file)
        plan = examination.RoundingPlan(given, validation, folds, C, gamma, trials, seed)
        if name == "precision":
            _deliver(out, run, lambda w: precision_report(*examination.precision(rows, plan, w)))
        else:
            _deliver(
                out, run, lambda w: perturbation_report(examination.perturbation(rows, plan, w))
            )

    either.__name__, either.__doc__ = name, purpose
    command(study)(either)


_add_rounding_study("precision", "How rounding every operation changes an SVM's answers.")
_add_rounding_study("perturbation", "How noise on the parameters changes an SVM's answers.")


@command(study)
def noise(
    data: Data,
    columns: ColumnOptions,
    run: LongRun,
    model: GivenModel = None,
    scale_file: ScaleFile = None,
    out: Out = FOLDER,
    max_loss: Annotated[
        float, Option(metavar="POINTS", help="The accuracy that noise may cost.")
    ] = 2.0,
    noise_in: Annotated[
        NoiseIn | None, Option(help="Test rows alone, or training rows too. Default: both.")
    ] = None,
    nu: ByNu = False,
    noise_std: Annotated[
        list[str] | None,
        Option(metavar="[COLUMN=]STD", help="With --model: a sensor's noise, in its own units."),
    ] = None,
    adc_bits: Annotated[
        list[str] | None,
        Option(metavar="[COLUMN=]N", help="With --model: an ADC over the training range."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """The lowest SNR and the fewest bits that keep the accuracy."""
    from slimsvm.report.noise import noise_report
    from slimsvm.report.robustness import robustness_report
    from slimsvm.studies.noise import study_noise
    from slimsvm.studies.robustness import Sensor, study_robustness

    if model and (nu or noise_in is NoiseIn.BOTH):
        raise InputError("--model is studied as it is, so --nu and --noise-in do not apply")
    if not model and (noise_std or adc_bits):
        raise InputError("--noise-std and --adc-bits describe the sensor of a saved --model")
    rows, given = _inputs(data, columns, run, model, scale_file)

    def make(workers: "Workers") -> "StudyReport":
        if given is None:
            in_training = noise_in is not NoiseIn.TEST
            return noise_report(study_noise(rows, nu, in_training, max_loss, seed, workers))
        sensor = Sensor.parse(rows.schema.features, noise_std or [], adc_bits or [])
        return robustness_report(study_robustness(given, rows, sensor, max_loss, seed, workers))

    _deliver(out, run, make)


@command(study)
def scarcity(
    data: Data,
    columns: ColumnOptions,
    run: LongRun,
    out: Out = FOLDER,
    target_error: Annotated[
        float | None, Option(metavar="PERCENT", help="Default: a fifth below today's error.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """How many training rows a target error needs."""
    from slimsvm.data.artificial import named_problem
    from slimsvm.report.scarcity import scarcity_report
    from slimsvm.studies.scarcity import study_scarcity

    source = named_problem(data) or _inputs(data, columns, run)[0]
    _deliver(out, run, lambda w: scarcity_report(study_scarcity(source, target_error, seed, w)))


@command()
def reproduce(
    paper: Annotated[Paper, Argument(metavar="precision|uncertainty")],
    run: LongRun,
    out: Out = FOLDER,
    trials: Trials = None,
) -> None:
    """Redraw a paper's figures, and print our results beside its own."""
    from slimsvm.report.precision import reproduction_report
    from slimsvm.report.uncertainty import uncertainty_report
    from slimsvm.studies.papers.gubian import reproduce_uncertainty
    from slimsvm.studies.papers.lesser import reproduce_precision
    from slimsvm.studies.perturbation import FULL_TRIALS

    if paper is Paper.PRECISION:
        _deliver(
            out, run, lambda w: reproduction_report(reproduce_precision(trials or FULL_TRIALS, w))
        )
    elif trials:
        raise InputError("--trials applies to the precision paper alone")
    else:
        _deliver(out, run, lambda workers: uncertainty_report(reproduce_uncertainty(workers)))
