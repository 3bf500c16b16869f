"""From labelled rows to one verified integer model, with its evidence."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.data.resolution import check_float32
from slimsvm.designer.request import Request
from slimsvm.designer.selection import Selection, missing_tools, select
from slimsvm.errors import InputError
from slimsvm.evidence.partition import Partition, partition
from slimsvm.evidence.sensitivity import (
    PrecisionEvidence,
    learning_curve,
    noise_evidence,
    noisy_accuracy,
    precision_evidence,
)
from slimsvm.lower.units import check_units
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.arrays import Floats
from slimsvm.runtime.parallel import Workers, one_blas_thread
from slimsvm.stats.accuracy import FEW_GROUPS, Accuracy, assess
from slimsvm.studies.robustness import Robustness
from slimsvm.studies.scarcity import Curve
from slimsvm.targets.c.answers import check_on_host
from slimsvm.targets.c.chips import chip_named
from slimsvm.targets.c.measure import Measurement, measure
from slimsvm.targets.c.toolchain import has_mcu_extra
from slimsvm.targets.probes import extreme_rows
from slimsvm.tuning.fitting import FIT_ROWS

CHECK_EFFORT = 2**32
"""Rows times vector entries. Past it, the C is checked on evenly thinned rows."""


@dataclass(frozen=True, eq=False)
class Design(Selection):
    partition: Partition
    test: Dataset
    held_out: bool
    """False if a given model may have seen the test rows. Their labels are then its answers, and
    every accuracy here is agreement with it."""
    accuracy: Accuracy
    reference_accuracy: Accuracy
    agreement: float
    """The share of test rows on which the model gives the reference's label."""
    measurement: Measurement | None
    precision: PrecisionEvidence
    robustness: Robustness
    noisy_accuracies: tuple[float, ...]
    """The model's and the reference's under the noise that was asked for; else empty."""
    curve: Curve | None
    rows_checked: int
    """On how many rows the compiled C gave Python's answers; 0 if it was not run."""
    notes: tuple[str, ...]


def design(
    data: Dataset,
    request: Request,
    workers: Workers,
    test: Dataset | None = None,
    given: KernelModel | IntegerModel | None = None,
) -> Design:
    """Test rows, given or held out here, play no part until the model is chosen."""
    check_float32(data)
    if given:
        check_units(given, data.X)
    random = np.random.default_rng(request.seed)
    parts = partition(data, test, random, may_drop=given is None)
    held_out = given is None or test is not None
    if given and not data.class_counts.all():
        absent = data.schema.labels[data.class_counts.argmin()]
        raise InputError(
            f"the data has no rows of class {absent!r}, so a small model cannot learn it"
        )
    if isinstance(given, IntegerModel):
        given = given.source
    reference = given and replace(given.fixed_width(data.X), schema=data.schema)
    selection = select(parts.training, request, workers, random, reference)
    return examine(selection, parts, workers, held_out)


def examine(
    selection: Selection, parts: Partition, workers: Workers, held_out: bool = True
) -> Design:
    model, reference, training = selection.model, selection.reference, selection.training
    request, test, notes = selection.request, parts.test, list(parts.notes)
    if missing := missing_tools(request):
        notes.append(f"The C was not {'measured' if has_mcu_extra() else 'run'}: {missing}.")
    with one_blas_thread():
        answers, theirs = (each.class_indices(test.X, workers.jobs) for each in (model, reference))
        test = test if held_out else replace(test, y=theirs)
        accuracy, noise, seed = assess(answers, test), training.noise, request.seed
        rows = training.X, test.X, extreme_rows(model, training.X, 200)
        return Design(
            **vars(selection),
            partition=parts,
            test=test,
            held_out=held_out,
            accuracy=accuracy,
            reference_accuracy=assess(theirs, test),
            agreement=float(np.mean(answers == theirs)),
            rows_checked=_check(model, rows, workers),
            measurement=None if missing else measure(model, chip_named(request.target), training.X),
            precision=precision_evidence(model, test, workers),
            robustness=noise_evidence(model, training, test, seed, workers),
            noisy_accuracies=tuple(
                noisy_accuracy(m, test, noise, seed) for m in (model, reference) if noise
            ),
            curve=learning_curve(training, selection.search, seed, workers),
            notes=(*notes, *selection.remarks, *_caveats(selection, test, accuracy)),
        )


def _check(model: IntegerModel, parts: tuple[Floats, ...], workers: Workers) -> int:
    if not has_mcu_extra():
        return 0
    most = max(1000, CHECK_EFFORT // model.vectors.size)
    rows = np.vstack([part[:: 1 + len(part) // most] for part in parts])
    check_on_host(model, rows, workers)
    return len(rows)


def _caveats(selection: Selection, test: Dataset, accuracy: Accuracy) -> list[str]:
    training, found, notes = selection.training, selection.search, []
    if found and found.rows < len(training):
        fitted = f", and the reference SVM trained on about {FIT_ROWS:,}"
        notes.append(
            f"The grid was searched on a stratified sample of {found.rows:,} training rows"
            f"{fitted * (len(training) > FIT_ROWS)}."
        )
    if test.groups is not None and accuracy.units < FEW_GROUPS:
        unit = "blocks" if test.ordered else "groups"
        notes.append(f"Too few test {unit} ({accuracy.units}) for a reliable interval.")
    untested = [str(training.schema.labels[c]) for c in np.flatnonzero(test.class_counts == 0)]
    if untested:
        notes.append(f"No test rows for class {', '.join(untested)}.")
    return notes
