"""A design in two steps: all that can be refused quickly, and then the work."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slimsvm.api.folds import check_test_folds, fold_trials
from slimsvm.api.inputs import Files, Model, PathLike, as_model, as_paths
from slimsvm.api.provenance import checksum, provenance
from slimsvm.api.recording_job import RecordingJob
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.one_class import normal_labels
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.recordings import holds_recordings, looks_like_samples
from slimsvm.data.read.tables import read_tables, read_tables_for_model, read_test_tables
from slimsvm.data.recordings import Recordings
from slimsvm.data.resolution import check_float32
from slimsvm.designer.cost import missing_tools
from slimsvm.designer.request import Request
from slimsvm.errors import InputError, option
from slimsvm.lower.units import check_units
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.report.lines import columns_lines
from slimsvm.report.provenance import Provenance
from slimsvm.report.words import Line
from slimsvm.runtime.caches import require_loadable_builds
from slimsvm.runtime.folders import check_replaceable
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c.toolchain import has_mcu_extra
from slimsvm.targets.names import check_name

# The designer and the report are slow to import, and a bad file is refused without them.
if TYPE_CHECKING:
    from slimsvm.api.result import Design
    from slimsvm.designer.selection import Selection
    from slimsvm.evidence.findings import Findings, Trial
    from slimsvm.evidence.partition import Partition


def prepare_design(
    data: Files | Dataset | Recordings,
    test: Files | Dataset | Recordings | None = None,
    given: PathLike | Model | Any = None,
    *,
    request: Request,
    columns: ColumnOptions,
    test_folds: int | None = None,
    scale_file: PathLike | None = None,
    name: str = "model",
    out: PathLike | None = None,
) -> DesignJob | RecordingJob:
    """Read the files, and raise whatever would stop the work or the writing of `out`."""
    check_name(name)
    missing_tools(request)
    if test_folds is not None:
        check_test_folds(test_folds, given=given is not None)
    if out is not None:
        check_replaceable(Path(out), for_design=True)
    if has_mcu_extra():
        require_loadable_builds()
    from_option = option("given", flag="--from")
    if scale_file is not None and given is None:
        raise InputError(
            f"{option('scale_file')} goes with a LIBSVM model, given with {from_option}"
        )
    if given is not None and request.anomaly:
        raise InputError(
            f"{option('anomaly', True)} learns from the normal rows alone, so {from_option} cannot "
            "go with it. To keep a one-class SVM as it is, export it"
        )
    if not _are_recordings(data, request, columns):
        assert not isinstance(data, Recordings)
        if isinstance(test, Recordings):
            raise InputError("rows of features cannot be tested on recordings")
        model = None if given is None else as_model(given, scale_file)
        return DesignJob.prepare(
            data, test, model, request=request, columns=columns, name=name, test_folds=test_folds
        )
    if isinstance(data, Dataset) or isinstance(test, Dataset):
        raise InputError("a Dataset holds rows of features: for samples, give slimsvm.Recordings")
    if given is not None:
        raise InputError(f"{from_option} shrinks a model of rows, and the data is recordings")
    return RecordingJob.prepare(
        data, test, request=request, columns=columns, name=name, test_folds=test_folds
    )


def _are_recordings(
    data: Files | Dataset | Recordings, request: Request, columns: ColumnOptions
) -> bool:
    if request.windowed or isinstance(data, Recordings):
        return True
    if not isinstance(data, Dataset) and holds_recordings(as_paths(data, "data"), columns):
        return True
    if request.hop or columns.rate:
        raise InputError(
            f"{option('hop' if request.hop else 'rate')} applies to recordings: if the rows are "
            f"consecutive samples, give {option('window', 'auto')} too"
        )
    return False


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignJob:
    """Rows and options that have passed every check. `slimsvm.design` explains them."""

    data: Dataset
    test: Dataset | None
    given: KernelModel | None
    request: Request
    normal: Sequence[str]
    name: str
    test_folds: int | None
    provenance: Provenance

    @classmethod
    def prepare(
        cls,
        data: Files | Dataset,
        test: Files | Dataset | None = None,
        given: Model | None = None,
        *,
        request: Request,
        columns: ColumnOptions,
        name: str = "model",
        test_folds: int | None = None,
    ) -> DesignJob:
        """Read the files, and check the rows."""
        if isinstance(given, IntegerModel) and given.front_end:
            raise InputError("a model of recordings cannot be shrunk: design it with a budget")
        if given and (given.source if isinstance(given, IntegerModel) else given).one_class:
            raise InputError(
                "a one-class model cannot be shrunk: design a small one from its normal rows, "
                f"with {option('anomaly', True)}"
            )
        rows, held = _training_rows(data, given, columns)
        request.priorities.check(rows.schema.labels)
        check_float32(rows)
        if test is not None and held is not None:
            raise InputError(f"the data has a testing folder, so {option('test')} cannot be given")
        of_test = None
        if test is not None:
            held = _test_rows(test, rows, columns)
            of_test = checksum(test, held)
        if request.anomaly:
            normal_labels(rows, held, columns.normal)
        return cls(
            data=rows,
            test=held,
            given=None if given is None else _as_reference(given, rows),
            request=request,
            normal=columns.normal,
            name=name,
            test_folds=test_folds,
            provenance=provenance(
                request,
                columns,
                data=checksum(data, rows),
                test=of_test,
                given=given,
                test_folds=test_folds,
            ),
        )

    def lines(self) -> list[Line]:
        """What was read."""
        return columns_lines(self.data)

    def run(self, workers: Workers) -> Design:
        """Split the rows, choose a model, and only then look at the test rows."""
        from slimsvm.api.result import Design
        from slimsvm.evidence.assessment import gather_evidence

        random = np.random.default_rng(self.request.seed)
        if self.test_folds:
            selection, parts, findings = self._in_folds(self.test_folds, random, workers)
        else:
            selection, parts, findings = self._with_one_test(random, workers)
        evidence = gather_evidence(selection, parts, findings, workers)
        evidence.answers.check_recalls()
        return Design(evidence, self.provenance, self.name)

    def _with_one_test(
        self, random: np.random.Generator, workers: Workers
    ) -> tuple[Selection, Partition, Findings]:
        from slimsvm.evidence.findings import findings_of
        from slimsvm.evidence.one_class import partition_one_class
        from slimsvm.evidence.partition import partition

        if self.request.anomaly:
            parts = partition_one_class(self.data, self.test, self.normal, random)
        else:
            parts = partition(self.data, self.test, random, may_drop=self.given is None)
        trial = self._trial(parts, workers)
        held_out = self.given is None or self.test is not None
        return trial.selection, parts, findings_of(trial, workers, held_out=held_out)

    def _in_folds(
        self, count: int, random: np.random.Generator, workers: Workers
    ) -> tuple[Selection, Partition, Findings]:
        """The exported model comes first, so that a budget that is out of reach costs no folds."""
        from slimsvm.evidence.findings import pooled_findings
        from slimsvm.evidence.folds import RowFolds, refuse_test_data

        if self.request.anomaly:
            folds = RowFolds.of_one_class(self.data, self.test, self.normal, count, random)
        else:
            refuse_test_data(self.test)
            folds = RowFolds.of(self.data, count, random)
        parts = folds.final()
        selection = self._select(parts.training, workers)
        trials = fold_trials(
            lambda number, quiet: self._trial(folds.part(number), quiet), len(folds.splits), workers
        )
        return selection, parts, pooled_findings(trials, workers.silent())

    def _trial(self, parts: Partition, workers: Workers) -> Trial:
        from slimsvm.evidence.findings import Trial

        selection = self._select(parts.training, workers)
        return Trial(selection=selection, test=parts.test, own=parts.own)

    def _select(self, training: Dataset, workers: Workers) -> Selection:
        if self.request.anomaly:
            from slimsvm.designer.anomaly import select_for_normal_rows

            return select_for_normal_rows(training, self.request, workers)
        from slimsvm.designer.selection import select

        return select(training, self.request, workers, self.given)

    def choose(self, workers: Workers) -> Selection:
        """The model from all the rows, with none held out and no evidence."""
        return self._select(self.data, workers)


def tested(selection: Selection, test: Dataset, workers: Workers, name: str) -> Design:
    """The design of a model that `DesignJob.choose` gave, with these as its test rows."""
    from slimsvm.api.result import Design
    from slimsvm.evidence.assessment import gather_evidence
    from slimsvm.evidence.findings import Trial, findings_of
    from slimsvm.evidence.partition import partition

    check_name(name)
    request, training = selection.request, selection.training
    parts = partition(training, test, np.random.default_rng(request.seed), may_drop=False)
    findings = findings_of(Trial(selection=selection, test=parts.test), workers)
    origin = provenance(
        request,
        ColumnOptions(independent=training.independent),
        data=checksum(training, training),
        test=checksum(test, test),
    )
    return Design(gather_evidence(selection, parts, findings, workers), origin, name)


def _training_rows(
    data: Files | Dataset, given: Model | None, columns: ColumnOptions
) -> tuple[Dataset, Dataset | None]:
    """With the test rows, if the data's own folders make the split."""
    if isinstance(data, Dataset):
        columns.refuse_those_about_files()
        if given:
            data = data.conformed(given.fixed_width(data.X).schema)
        return examined(
            data, independent=columns.independent, ordered=columns.ordered, anomaly=columns.anomaly
        ), None
    paths = as_paths(data, "data")
    if given:
        return read_tables_for_model(paths, given.schema, columns), None
    rows, held = read_tables(paths, columns)
    if looks_like_samples(rows):
        note = (
            "The rows look like consecutive samples, and each is classified alone. For features "
            f"of windows of them, give {option('window', 'auto')}."
        )
        rows = replace(rows, notes=(*rows.notes, note))
    return rows, held


def _test_rows(test: Files | Dataset, training: Dataset, columns: ColumnOptions) -> Dataset:
    if isinstance(test, Dataset):
        return test if columns.anomaly else test.conformed(training.schema)
    return read_test_tables(as_paths(test, "test"), training, columns)


def _as_reference(given: Model, rows: Dataset) -> KernelModel:
    """The real-valued model that takes the reference SVM's place."""
    check_units(given, rows.X)
    if not rows.class_counts.all():
        absent = rows.schema.labels[rows.class_counts.argmin()]
        raise InputError(
            f"the data has no rows of class {absent!r}, so a small model cannot learn it"
        )
    source = given.source if isinstance(given, IntegerModel) else given
    return replace(source.fixed_width(rows.X), schema=rows.schema)
