"""The smallest kernel classifier that keeps your accuracy, as verified integer C or Verilog."""

from __future__ import annotations

from importlib import import_module

from slimsvm.runtime import caches

# Not typing's own: importing that would be most of the time before a command can handle Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from slimsvm.api.certify import certify as certify
    from slimsvm.api.design import design as design
    from slimsvm.api.evaluate import evaluate as evaluate
    from slimsvm.api.export import export as export
    from slimsvm.api.measure import measure as measure
    from slimsvm.api.read import read_recordings as read_recordings
    from slimsvm.api.result import Design as Design
    from slimsvm.data.dataset import Dataset as Dataset
    from slimsvm.data.options import ColumnOptions as ColumnOptions
    from slimsvm.data.read.labelled import read_dataset as read_dataset
    from slimsvm.data.recordings import Recordings as Recordings
    from slimsvm.errors import BudgetError as BudgetError
    from slimsvm.errors import InputError as InputError
    from slimsvm.errors import SlimSVMError as SlimSVMError
    from slimsvm.estimator import SlimSVC as SlimSVC
    from slimsvm.importers.libsvm import from_libsvm as from_libsvm
    from slimsvm.importers.scikit import from_sklearn as from_sklearn
    from slimsvm.lower.whole import to_integer as to_integer
    from slimsvm.model.file import load as load
    from slimsvm.model.integer_model import IntegerModel as IntegerModel
    from slimsvm.model.kernel_model import KernelModel as KernelModel
    from slimsvm.precision.bounds import error_bound as error_bound
    from slimsvm.precision.formats import FixedFormat as FixedFormat
    from slimsvm.precision.formats import FloatFormat as FloatFormat
    from slimsvm.precision.simulation import simulate as simulate
    from slimsvm.runtime.cluster import connect as connect
    from slimsvm.runtime.parallel import Workers as Workers
    from slimsvm.studies.landscape import study_landscape as study_landscape
    from slimsvm.studies.noise import study_noise as study_noise
    from slimsvm.studies.robustness import Sensor as Sensor
    from slimsvm.studies.robustness import study_robustness as study_robustness
    from slimsvm.studies.scarcity import study_scarcity as study_scarcity
    from slimsvm.train.grid import search_grid as search_grid
    from slimsvm.train.landscape import Landscape as Landscape

# Here, since commands, Python callers and a cluster's workers all pass through before any tool.
caches.provide_caches()

# Names are imported on first use, so that the command line starts without NumPy and Numba.
_HOMES = {
    "BudgetError": "errors",
    "ColumnOptions": "data.options",
    "Dataset": "data.dataset",
    "Design": "api.result",
    "FixedFormat": "precision.formats",
    "FloatFormat": "precision.formats",
    "InputError": "errors",
    "IntegerModel": "model.integer_model",
    "KernelModel": "model.kernel_model",
    "Landscape": "train.landscape",
    "Recordings": "data.recordings",
    "Sensor": "studies.robustness",
    "SlimSVC": "estimator",
    "SlimSVMError": "errors",
    "Workers": "runtime.parallel",
    "certify": "api.certify",
    "connect": "runtime.cluster",
    "design": "api.design",
    "error_bound": "precision.bounds",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "from_libsvm": "importers.libsvm",
    "from_sklearn": "importers.scikit",
    "load": "model.file",
    "measure": "api.measure",
    "read_dataset": "data.read.labelled",
    "read_recordings": "api.read",
    "search_grid": "train.grid",
    "simulate": "precision.simulation",
    "study_landscape": "studies.landscape",
    "study_noise": "studies.noise",
    "study_robustness": "studies.robustness",
    "study_scarcity": "studies.scarcity",
    "to_integer": "lower.whole",
}
if not TYPE_CHECKING:
    __all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slimsvm' has no attribute {name!r}")
    if _HOMES[name] != "errors":
        caches.require_numba_cache()
    globals()[name] = getattr(import_module(f"slimsvm.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(_HOMES)
