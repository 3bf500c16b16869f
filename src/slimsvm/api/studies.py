"""Whole studies: from a data file, and perhaps a model file, to a folder of results.

Each function returns the summary that it wrote. A study's own modules are imported when it runs,
since each study needs only a few of them and they are slow to load.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slimsvm.api.inputs import as_model
from slimsvm.api.predict import recordings_for
from slimsvm.data.artificial import named_problem
from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.labelled import read_dataset, read_for_model
from slimsvm.errors import InputError, option
from slimsvm.lower.units import check_units
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.report.study import StudyReport
from slimsvm.runtime.folders import check_replaceable, write_folder
from slimsvm.runtime.parallel import Workers

if TYPE_CHECKING:
    from slimsvm.studies.rounding import RoundingPlan

StudyRows = Dataset
"""The labelled rows that a study has read."""
StudySummary = dict[str, Any]
"""What `summary.json` holds: `findings`, `tables`, `files`, and the study's own figures."""


@dataclass(frozen=True, kw_only=True)
class StudyFiles:
    """What a study reads.

    Attributes
    ----------
    data : A data file, `example:NAME` or `artificial:NAME`.
    columns : What is known of its columns and rows.
    model : A slimsvm or LIBSVM model file, to be studied in place of SVMs trained on the data.
    scale_file : svm-scale's ranges, for a LIBSVM model.
    """

    data: Path
    columns: ColumnOptions
    model: Path | None = None
    scale_file: Path | None = None

    def __post_init__(self) -> None:
        if self.scale_file is not None and self.model is None:
            raise InputError(
                f"{option('scale_file')} goes with a LIBSVM model, given with {option('model')}"
            )


@dataclass(frozen=True, kw_only=True)
class StudyJob:
    """Where a study runs, and where its results go.

    Attributes
    ----------
    folder : Replaced whole. One that no earlier study wrote is refused before the work starts.
    connect : Opens the workers, once the inputs and the folder have passed their checks.
    on_rows : Called with the rows as soon as they are read.
    """

    folder: Path
    connect: Callable[[], AbstractContextManager[Workers]]
    on_rows: Callable[[StudyRows], None]


def write_study(report: StudyReport, folder: Path) -> StudySummary:
    """Replace the folder with the report's page, its tables and its summary."""
    return write_folder(folder, report.files(), report.summary())


def _run(job: StudyJob, make_report: Callable[[Workers], StudyReport]) -> StudySummary:
    check_replaceable(job.folder, for_design=False)
    with job.connect() as workers:
        report = make_report(workers)
    return write_study(report, job.folder)


def _read_rows(files: StudyFiles, job: StudyJob) -> Dataset:
    rows = read_dataset(files.data, files.columns)
    job.on_rows(rows)
    return rows


def _read_rows_and_model(
    files: StudyFiles, job: StudyJob
) -> tuple[Dataset, KernelModel | IntegerModel | None]:
    """With a model, the rows take its features and classes, and must be in its units."""
    if files.model is None:
        return _read_rows(files, job), None
    return _read_rows_for(as_model(files.model, files.scale_file), files, job)


def _read_rows_for(
    model: KernelModel | IntegerModel, files: StudyFiles, job: StudyJob
) -> tuple[Dataset, KernelModel | IntegerModel]:
    if isinstance(model, IntegerModel) and model.front_end:
        raise InputError("of the studies, only that of noise takes a model of recordings")
    rows = read_for_model(files.data, model.schema, files.columns)
    check_units(model, rows.X)
    job.on_rows(rows)
    return rows, model.fixed_width(rows.X)


def landscape(
    files: StudyFiles,
    job: StudyJob,
    *,
    by_nu: bool,
    max_loss: float,
    max_vectors: int | None,
    seed: int,
) -> StudySummary:
    """Error and support vectors over the grid. The options are those of `study_landscape`."""
    from slimsvm.report.landscape import landscape_report
    from slimsvm.studies.landscape import study_landscape

    rows = _read_rows(files, job)

    def make_report(workers: Workers) -> StudyReport:
        study = study_landscape(
            rows,
            by_nu=by_nu,
            max_loss=max_loss,
            max_vectors=max_vectors,
            seed=seed,
            workers=workers,
        )
        return landscape_report(study)

    return _run(job, make_report)


def _read_for_rounding(
    files: StudyFiles, job: StudyJob, options: dict[str, Any]
) -> tuple[Dataset, RoundingPlan]:
    from slimsvm.studies.rounding import RoundingPlan

    rows, model = _read_rows_and_model(files, job)
    return rows, RoundingPlan(model=model, **options)


def precision(files: StudyFiles, job: StudyJob, **options: Any) -> StudySummary:
    """How rounding every operation changes the answers. The options are `RoundingPlan`'s."""
    from slimsvm.report.precision import precision_report
    from slimsvm.studies.rounding import run_precision

    rows, plan = _read_for_rounding(files, job, options)
    return _run(job, lambda workers: precision_report(*run_precision(rows, plan, workers)))


def perturbation(files: StudyFiles, job: StudyJob, **options: Any) -> StudySummary:
    """How noise on the parameters changes the answers. The options are `RoundingPlan`'s."""
    from slimsvm.report.precision import perturbation_report
    from slimsvm.studies.rounding import run_perturbation

    rows, plan = _read_for_rounding(files, job, options)
    return _run(job, lambda workers: perturbation_report(run_perturbation(rows, plan, workers)))


def noise(
    files: StudyFiles, job: StudyJob, *, by_nu: bool, in_training: bool, margin: float, seed: int
) -> StudySummary:
    """The noise that SVMs trained on the data tolerate. The options are those of `study_noise`."""
    from slimsvm.report.noise import noise_report
    from slimsvm.studies.noise import study_noise

    rows = _read_rows(files, job)

    def make_report(workers: Workers) -> StudyReport:
        study = study_noise(
            rows, by_nu=by_nu, in_training=in_training, margin=margin, seed=seed, workers=workers
        )
        return noise_report(study)

    return _run(job, make_report)


def robustness(
    files: StudyFiles,
    job: StudyJob,
    *,
    deviations: Sequence[str],
    bits: Sequence[str],
    margin: float,
    seed: int,
) -> StudySummary:
    """The noise that the saved model `files.model` tolerates.

    `deviations` and `bits` are those of `Sensor.parse`, and the rest those of `study_robustness`.
    """
    from slimsvm.report.robustness import robustness_report
    from slimsvm.studies.robustness import Sensor, study_robustness

    assert files.model is not None, "this study needs a model file"
    opened = as_model(files.model, files.scale_file)
    if isinstance(opened, IntegerModel) and opened.front_end:
        return _robustness_on_samples(
            opened, files, job, deviations=deviations, bits=bits, margin=margin, seed=seed
        )
    rows, model = _read_rows_for(opened, files, job)
    sensor = Sensor.parse(rows.schema.features, deviations, bits)

    def make_report(workers: Workers) -> StudyReport:
        study = study_robustness(model, rows, sensor, margin=margin, seed=seed, workers=workers)
        return robustness_report(study)

    return _run(job, make_report)


def _robustness_on_samples(
    model: IntegerModel,
    files: StudyFiles,
    job: StudyJob,
    *,
    deviations: Sequence[str],
    bits: Sequence[str],
    margin: float,
    seed: int,
) -> StudySummary:
    """As `robustness`, for a model of recordings: the noise is added before its front end."""
    from slimsvm.data.episodes import Episodes
    from slimsvm.report.robustness import robustness_report
    from slimsvm.studies.robustness import Sensor, sweep_noise
    from slimsvm.studies.sample_noise import sample_bench

    columns = files.columns
    recordings = recordings_for(model, [files.data], columns, labelled=True)
    sensor = Sensor.parse(recordings.channels, deviations, bits)
    episodes = Episodes.of(recordings, independent=columns.independent, ordered=columns.ordered)
    bench = sample_bench(model, episodes, seed)

    def make_report(workers: Workers) -> StudyReport:
        study = sweep_noise(bench, recordings.signal, sensor, margin=margin, workers=workers)
        return robustness_report(study)

    return _run(job, make_report)


def scarcity(files: StudyFiles, job: StudyJob, *, target: float | None, seed: int) -> StudySummary:
    """The rows that a target error needs. The options are those of `study_scarcity`.

    An artificial problem is not read as rows, since each training draws its own.
    """
    from slimsvm.report.scarcity import scarcity_report
    from slimsvm.studies.scarcity import study_scarcity

    source = named_problem(files.data) or _read_rows(files, job)

    def make_report(workers: Workers) -> StudyReport:
        return scarcity_report(study_scarcity(source, target=target, seed=seed, workers=workers))

    return _run(job, make_report)


def precision_paper(job: StudyJob, *, trials: int | None) -> StudySummary:
    """Redo Lesser, Mücke and Gansterer (2011), by default with their million trials a level."""
    from slimsvm.report.lesser import reproduction_report
    from slimsvm.studies.papers.lesser import reproduce_precision
    from slimsvm.studies.perturbation import FULL_TRIALS

    def make_report(workers: Workers) -> StudyReport:
        return reproduction_report(reproduce_precision(trials or FULL_TRIALS, workers))

    return _run(job, make_report)


def uncertainty_paper(job: StudyJob) -> StudySummary:
    """Redo Gubian, Boni and Petri (2006)."""
    from slimsvm.report.gubian import uncertainty_report
    from slimsvm.studies.papers.gubian import reproduce_uncertainty

    return _run(job, lambda workers: uncertainty_report(reproduce_uncertainty(workers)))
