"""The main verb."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from slimsvm.api.inputs import Files, Model, PathLike, as_names
from slimsvm.api.job import prepare_design
from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.recordings import Recordings
from slimsvm.designer.priorities import ByClass
from slimsvm.designer.request import Request
from slimsvm.runtime.cluster import connect

if TYPE_CHECKING:
    from slimsvm.api.result import Design


def design(
    data: Files | Dataset | Recordings,
    test: Files | Dataset | Recordings | None = None,
    given: PathLike | Model | Any = None,
    *,
    test_folds: int | None = None,
    max_loss: float | None = None,
    flash: int | str | None = None,
    ram: int | str | None = None,
    max_vectors: int | None = None,
    max_instructions: int | None = None,
    target: str = "cortex-m0",
    class_weight: ByClass = None,
    min_recall: ByClass = None,
    unknown: float | str | None = None,
    anomaly: bool = False,
    normal: Sequence[str | int] | str | int = (),
    false_alarms: float | str | None = None,
    snr: float | None = None,
    adc_bits: int | None = None,
    seed: int = 0,
    window: int | str | None = None,
    hop: int | str | None = None,
    rate: float | None = None,
    channels: int | None = None,
    label: str | int | None = None,
    group: str | int | None = None,
    ignore: Sequence[str | int] = (),
    feature: Sequence[str | int] = (),
    ordered: bool = False,
    independent: bool = False,
    exact_labels: bool = False,
    encoding: str | None = None,
    skip_bad_lines: bool = False,
    scale_file: PathLike | None = None,
    name: str = "model",
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Design:
    """Design the smallest integer classifier that keeps the accuracy, and test it.

    This is `slimsvm design`: the same rows and options give the same model.

    Parameters
    ----------
    data : A file, a folder, a zip, a list of those, or "example:NAME". Or in memory: rows of
        features as `Dataset.from_arrays(X, y)`, or signals as `Recordings.from_arrays(...)`.
    test : Test rows, in the same forms. By default a quarter of `data` is held out, so that no
        subject, recording or copy is on both sides.
    given : A model to shrink, in place of the SVM that is otherwise tuned: a slimsvm or LIBSVM
        file, a slimsvm model, or a fitted scikit-learn SVM or pipeline.
    test_folds : Repeat the whole design in so many folds, so that every row or subject is tested
        once. The figures are then those of the folds, and the model is made from all of `data`.
    max_loss : Percentage points of validated accuracy to give up. By default 0.5, or any under a
        budget.
    flash, ram, max_vectors, max_instructions : Budgets. With any, the result is the most accurate
        model inside all of them. Sizes are in bytes, or text such as "2kB".
    target : Where costs are measured: "cortex-m0", "cortex-m4", "rv32" or "atmega328p".
    class_weight : What a miss of each class costs, such as {"fault": 20}; others cost 1. Or
        "balanced", which counts every class equally, however few its rows.
    min_recall : The recall that some classes must have on new rows, such as {"fault": 0.98}. It is
        met at the fewest false alarms.
    unknown : Answer "unknown" for inputs unlike the training data, and for this share of ordinary
        ones. A share is a fraction, or text such as "5%".
    anomaly : Design a one-class model from normal data alone, which needs no labels.
    normal, false_alarms : For that model, the labels that are normal, if there are others to test
        on; and the share of normal inputs that may be called anomalies, by default 1%.
    snr, adc_bits : Train and choose for so much added noise, in dB, or for so coarse an ADC.
    seed : For the splits and the fits.
    window, hop : For recordings, the samples that a decision rests on, and those from one decision
        to the next: a number, or text such as "2.5s". By default the window is "auto", the shortest
        that keeps the accuracy, and the hop is the window. A table with a label column is read as
        consecutive samples only if `window` is given.
    rate, channels : The samples' rate in Hz, if the files do not tell; and for files with a capture
        on each line, how many channels are interleaved.
    label, group : A file's column for the class, and one whose rows are never parted. Columns go by
        name, or by position from 1. By default both are found from the file.
    ignore, feature : Columns to leave out, and columns to keep whatever they look like.
    ordered, independent : The rows are a recording, to be split in blocks; or independent draws, to
        be split at random. By default that is found from the rows.
    exact_labels : Every spelling of a label is a class, also NA, or IDLE beside idle.
    encoding, skip_bad_lines : A text file's encoding; and whether to leave out damaged lines.
    scale_file : svm-scale's ranges, for a given LIBSVM file.
    name : Starts every C name and file name.
    out : A folder to write, which is checked before the work starts. By default none is written.
    jobs, scheduler : How many cores to use, by default all; or a Dask scheduler's address. Neither
        changes the result.

    Returns
    -------
    A Design, with `.model`, `.summary` and `.write(folder)`.

    Raises
    ------
    InputError : The input cannot be used, or leaves a question that an option must settle.
    BudgetError : No model meets the budgets or the recalls. The message gives the nearest miss.

    Examples
    --------
    >>> result = slimsvm.design("imu.csv", group="subject", flash="2kB")
    >>> result.summary.test_accuracy, result.summary.flash_bytes
    >>> result.write("firmware")
    """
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
    columns = ColumnOptions(
        label=None if label is None else str(label),
        group=None if group is None else str(group),
        ignore=as_names(ignore),
        feature=as_names(feature),
        ordered=ordered,
        independent=independent,
        exact_labels=exact_labels,
        encoding=encoding,
        skip_bad_lines=skip_bad_lines,
        rate=rate,
        channels=channels,
        anomaly=anomaly,
        normal=as_names(normal),
    )
    job = prepare_design(
        data,
        test,
        given,
        request=request,
        columns=columns,
        test_folds=test_folds,
        scale_file=scale_file,
        name=name,
        out=out,
    )
    with connect(scheduler, jobs) as workers:
        result = job.run(workers)
    if out is not None:
        result.write(out)
    return result
