"""The subcommands that write a study's folder: study and reproduce.

Each imports the API when it runs, so that --help answers at once.
"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slimsvm.cli.options import Data, Out, ScaleFile, Seed, app, command, command_group
from slimsvm.cli.run import LongRun
from slimsvm.data.options import ColumnOptions
from slimsvm.errors import InputError

if TYPE_CHECKING:
    from slimsvm.api.studies import StudyJob, StudyRows, StudySummary

study = command_group(
    "Study an SVM's grid, or the bits, noise and rows that it needs.",
    examples=["study noise imu.csv", "study landscape --help"],
)
app.add_typer(study, name="study")

FOLDER = Path("slimsvm-study")
MOST_TRIALS = 10**9


class Paper(StrEnum):
    """The papers that `reproduce` redoes."""

    PRECISION = "precision"
    UNCERTAINTY = "uncertainty"


class ValidationChoice(StrEnum):
    """The values of --validation."""

    LEAVE_ONE_OUT = "leave-one-out"
    K_FOLD = "k-fold"
    HOLD_OUT = "hold-out"


class NoiseIn(StrEnum):
    """The rows that get noise: the test rows alone, or the training rows too."""

    TEST = "test"
    BOTH = "both"


Trials = Annotated[
    int | None,
    Option(min=1, max=MOST_TRIALS, metavar="N", help="Random trials at each level of noise."),
]
GivenModel = Annotated[
    Path | None, Option(metavar="FILE", help="Study this model on DATA, and train none.")
]
ByNu = Annotated[bool, Option("--nu", help="Search over (nu, gamma) in place of (C, gamma).")]


def _job(out: Path, run: LongRun) -> "StudyJob":
    """A job that says what was read before its work starts."""
    from slimsvm.api.studies import StudyJob
    from slimsvm.report.lines import columns_lines

    def show_rows(rows: "StudyRows") -> None:
        notes = [("Note", note) for note in rows.notes]
        run.tell([*columns_lines(rows), *notes])

    return StudyJob(folder=out, connect=run.workers, on_rows=show_rows)


def _show_result(summary: "StudySummary", out: Path, run: LongRun) -> None:
    findings = [("", finding) for finding in summary["findings"]]
    files = ", ".join(summary["files"])
    run.finish(summary, [*findings, ("Wrote", f"{out}: {files}")])


@command(study, examples=["study landscape example:iris"])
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
    from slimsvm.api import studies

    files = studies.StudyFiles(data=data, columns=columns)
    summary = studies.landscape(
        files, _job(out, run), by_nu=nu, max_loss=max_loss, max_vectors=max_vectors, seed=seed
    )
    _show_result(summary, out, run)


def _add_rounding_study(name: str, purpose: str) -> None:
    """Add `study precision` or `study perturbation`, which take the same arguments."""

    def rounding_study(
        data: Data,
        columns: ColumnOptions,
        run: LongRun,
        model: GivenModel = None,
        scale_file: ScaleFile = None,
        out: Out = FOLDER,
        validation: Annotated[
            ValidationChoice | None, Option(help="Default: by the size of the data.")
        ] = None,
        folds: Annotated[int, Option(min=2, max=100, metavar="K", help="For k-fold.")] = 5,
        C: Annotated[
            float | None, Option("--C", help="With --gamma, in place of a search.")
        ] = None,
        gamma: Annotated[float | None, Option(help="For features of unit variance.")] = None,
        trials: Trials = None,
        seed: Seed = 0,
    ) -> None:
        from slimsvm.api import studies

        run_study = studies.precision if name == "precision" else studies.perturbation
        summary = run_study(
            studies.StudyFiles(data=data, columns=columns, model=model, scale_file=scale_file),
            _job(out, run),
            validation=validation,
            folds=folds,
            C=C,
            gamma=gamma,
            trials=trials,
            seed=seed,
        )
        _show_result(summary, out, run)

    rounding_study.__name__ = name
    rounding_study.__doc__ = purpose
    command(study, examples=[f"study {name} example:iris --trials 100"])(rounding_study)


_add_rounding_study("precision", "How rounding every operation changes an SVM's answers.")
_add_rounding_study("perturbation", "How noise on the parameters changes an SVM's answers.")


@command(study, examples=["study noise imu.csv", "study noise new.csv --model slimsvm-out"])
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
    if model and (nu or noise_in is NoiseIn.BOTH):
        raise InputError("--model is studied as it is, so --nu and --noise-in do not apply")
    if not model and (noise_std or adc_bits):
        raise InputError("--noise-std and --adc-bits describe the sensor of a saved --model")

    from slimsvm.api import studies

    files = studies.StudyFiles(data=data, columns=columns, model=model, scale_file=scale_file)
    job = _job(out, run)
    if model:
        summary = studies.robustness(
            files, job, deviations=noise_std or [], bits=adc_bits or [], margin=max_loss, seed=seed
        )
    else:
        in_training = noise_in is not NoiseIn.TEST
        summary = studies.noise(
            files, job, by_nu=nu, in_training=in_training, margin=max_loss, seed=seed
        )
    _show_result(summary, out, run)


@command(study, examples=["study scarcity imu.csv --group subject"])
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
    from slimsvm.api import studies

    files = studies.StudyFiles(data=data, columns=columns)
    summary = studies.scarcity(files, _job(out, run), target=target_error, seed=seed)
    _show_result(summary, out, run)


@command(examples=["reproduce precision", "reproduce uncertainty"])
def reproduce(
    paper: Annotated[Paper, Argument(metavar="precision|uncertainty")],
    run: LongRun,
    out: Out = FOLDER,
    trials: Trials = None,
) -> None:
    """Redraw a paper's figures, and print our results beside its own."""
    if trials and paper is not Paper.PRECISION:
        raise InputError("--trials applies to the precision paper alone")

    from slimsvm.api import studies

    if paper is Paper.PRECISION:
        summary = studies.precision_paper(_job(out, run), trials=trials)
    else:
        summary = studies.uncertainty_paper(_job(out, run))
    _show_result(summary, out, run)
