"""A design in two steps: all that can be refused quickly, and then the work."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slimsvm.api.inputs import Model, PathLike, as_model
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.labelled import read_dataset, read_for_model, read_test_set
from slimsvm.data.resolution import check_float32
from slimsvm.designer.cost import missing_tools
from slimsvm.designer.request import Request
from slimsvm.errors import InputError, option
from slimsvm.lower.units import check_units
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.caches import require_loadable_builds
from slimsvm.runtime.folders import check_replaceable
from slimsvm.runtime.parallel import Workers
from slimsvm.targets.c.toolchain import has_mcu_extra
from slimsvm.targets.names import check_name

# The designer and the report are slow to import, and a bad file is refused without them.
if TYPE_CHECKING:
    from slimsvm.api.result import Design
    from slimsvm.designer.selection import Selection


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignJob:
    """Rows and options that have passed every check. `slimsvm.design` explains them."""

    data: Dataset
    test: Dataset | None
    given: KernelModel | None
    request: Request
    name: str

    @classmethod
    def prepare(
        cls,
        data: PathLike | Dataset,
        test: PathLike | Dataset | None = None,
        given: PathLike | Model | Any = None,
        *,
        request: Request,
        columns: ColumnOptions,
        scale_file: PathLike | None = None,
        name: str = "model",
        out: PathLike | None = None,
        checks_c: bool = True,
    ) -> DesignJob:
        """Read the files, and raise whatever would stop the work or the writing of `out`.

        Without `checks_c`, the job is for `choose` alone, which runs no C on this computer.
        """
        check_name(name)
        missing_tools(request)
        if out is not None:
            check_replaceable(Path(out), for_design=True)
        if checks_c and has_mcu_extra():
            require_loadable_builds()
        if scale_file is not None and given is None:
            raise InputError(
                f"{option('scale_file')} goes with a LIBSVM model, given with "
                f"{option('given', flag='--from')}"
            )
        model = None if given is None else as_model(given, scale_file)
        rows = _training_rows(data, model, columns)
        check_float32(rows)
        return cls(
            data=rows,
            test=None if test is None else _test_rows(test, rows, columns),
            given=None if model is None else _as_reference(model, rows),
            request=request,
            name=name,
        )

    def run(self, workers: Workers) -> Design:
        """Split the rows, choose a model, and only then look at the test rows."""
        from slimsvm.api.result import Design
        from slimsvm.designer.selection import select
        from slimsvm.evidence.assessment import gather_evidence
        from slimsvm.evidence.partition import partition

        random = np.random.default_rng(self.request.seed)
        parts = partition(self.data, self.test, random, may_drop=self.given is None)
        selection = select(parts.training, self.request, workers, self.given)
        held_out = self.given is None or self.test is not None
        return Design(gather_evidence(selection, parts, workers, held_out=held_out), self.name)

    def choose(self, workers: Workers) -> Selection:
        """The model from all the rows, with none held out and no evidence."""
        from slimsvm.designer.selection import select

        return select(self.data, self.request, workers, self.given)


def tested(selection: Selection, test: Dataset, workers: Workers, name: str) -> Design:
    """The design of a model that `DesignJob.choose` gave, with these as its test rows."""
    from slimsvm.api.result import Design
    from slimsvm.evidence.assessment import gather_evidence
    from slimsvm.evidence.partition import partition

    check_name(name)
    random = np.random.default_rng(selection.request.seed)
    parts = partition(selection.training, test, random, may_drop=False)
    return Design(gather_evidence(selection, parts, workers), name)


def _training_rows(
    data: PathLike | Dataset, given: Model | None, columns: ColumnOptions
) -> Dataset:
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        return read_for_model(path, given.schema, columns) if given else read_dataset(path, columns)
    _check_dataset(data, "data")
    if name := columns.first_about_a_file():
        raise InputError(f"{option(name)} describes a file, and cannot apply to a Dataset")
    if given:
        data = data.conformed(given.fixed_width(data.X).schema)
    return examined(data, independent=columns.independent, ordered=columns.ordered)


def _test_rows(test: PathLike | Dataset, training: Dataset, columns: ColumnOptions) -> Dataset:
    if isinstance(test, str | os.PathLike):
        return read_test_set(Path(test), training, columns)
    _check_dataset(test, "test")
    return test.conformed(training.schema)


def _check_dataset(rows: object, name: str) -> None:
    if not isinstance(rows, Dataset):
        raise InputError(
            f"{option(name)} must be a path or a Dataset, not {type(rows).__name__}: for arrays or "
            "a data frame, use slimsvm.Dataset.from_arrays(X, y)"
        )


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
