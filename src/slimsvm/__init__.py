"""The smallest kernel classifier that keeps your accuracy, as verified integer C."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slimsvm.errors import BudgetError, InputError, SlimSVMError
    from slimsvm.model.file import load
    from slimsvm.model.integer_model import IntegerModel
    from slimsvm.model.kernel_model import KernelModel
    from slimsvm.precision.bounds import error_bound
    from slimsvm.precision.formats import FixedFormat, FloatFormat
    from slimsvm.precision.simulation import simulate
    from slimsvm.train.grid import search_grid
    from slimsvm.train.landscape import Landscape

__all__ = [
    "BudgetError",
    "FixedFormat",
    "FloatFormat",
    "InputError",
    "IntegerModel",
    "KernelModel",
    "Landscape",
    "SlimSVMError",
    "error_bound",
    "load",
    "search_grid",
    "simulate",
]

# Names are imported on first use, so that the command line starts without NumPy and Numba.
_HOMES = {
    "BudgetError": "errors",
    "FixedFormat": "precision.formats",
    "FloatFormat": "precision.formats",
    "InputError": "errors",
    "IntegerModel": "model.integer_model",
    "KernelModel": "model.kernel_model",
    "Landscape": "train.landscape",
    "SlimSVMError": "errors",
    "error_bound": "precision.bounds",
    "load": "model.file",
    "search_grid": "train.grid",
    "simulate": "precision.simulation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slimsvm' has no attribute {name!r}")
    return getattr(import_module(f"slimsvm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
