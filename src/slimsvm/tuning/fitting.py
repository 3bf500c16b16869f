"""Training the SVM of one cell, so that it converges."""

from __future__ import annotations

import numpy as np

from slimsvm.data.dataset import Dataset
from slimsvm.errors import InputError
from slimsvm.model.input_map import InputMap
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.runtime.parallel import Workers
from slimsvm.train.fit import fit_svm
from slimsvm.train.problem import Settings

FIT_ROWS = 20_000
FIT_ITERATIONS = 3_000_000
EASIER_C = 4.0 ** -np.arange(12)


def _fit_indefinite(data: Dataset, input_map: InputMap, kernel: Kernel, C: float) -> KernelModel:
    """By LIBSVM, since our solvers need a positive definite kernel."""
    from sklearn.svm import SVC  # slow to import

    from slimsvm.importers.scikit import svm_parts

    svm = SVC(
        C=C, kernel=kernel.kind.value, gamma=kernel.gamma, coef0=kernel.coef0, degree=kernel.degree
    )
    svm.fit(input_map(data.X), data.y, sample_weight=data.weights)
    return KernelModel(data.schema, input_map, *svm_parts(svm))


def fit_converging(
    data: Dataset, input_map: InputMap, kernel: Kernel, C: float, workers: Workers
) -> tuple[KernelModel, float]:
    """The SVM on these rows, and the C that it has: C, or the first of C/4, C/16... to converge."""
    if kernel.kind is KernelKind.SIGMOID:
        return _fit_indefinite(data, input_map, kernel, C), C
    settings = Settings(kernel.kind, kernel.degree, kernel.coef0, iteration_limit=FIT_ITERATIONS)
    # A cell that converged in every fold may not on more rows. A lower C is easier.
    for value in C * EASIER_C:
        model = fit_svm(
            data, input_map, value=value, gamma=kernel.gamma, settings=settings, workers=workers
        )
        if model:
            return model, float(value)
    raise InputError("no SVM converged on this data")
