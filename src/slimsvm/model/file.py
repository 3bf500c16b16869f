"""Opening a model file. The models' constructors validate every field."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from slimsvm.errors import InputError
from slimsvm.model.classifier import FORMAT
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.encoder import Encoder
from slimsvm.model.exp_table import ExpTable
from slimsvm.model.input_map import InputMap
from slimsvm.model.integer_model import IntegerModel, Projection
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.schema import Schema

LARGEST_FILE = 2**28


def _kernel_model(stored: dict[str, Any]) -> KernelModel:
    kernel, rule = stored["kernel"], stored["rule"]
    parts: dict[str, Any] = {
        "schema": Schema(**stored["schema"]),
        "input_map": InputMap(**stored["input_map"]),
        "kernel": Kernel(**kernel | {"kind": KernelKind(kernel["kind"])}),
        "rule": DecisionRule(**rule | {"kind": RuleKind(rule["kind"])}),
    }
    return KernelModel(**stored | parts)


def _integer_model(stored: dict[str, Any]) -> IntegerModel:
    parts: dict[str, Any] = {
        "source": _kernel_model(stored["source"]),
        "encoder": Encoder(**stored["encoder"]),
        "projection": None if stored["projection"] is None else Projection(**stored["projection"]),
        "activation": ExpTable(**stored["activation"]),
    }
    return IntegerModel(**stored | parts)


def load(path: str | os.PathLike[str]) -> KernelModel | IntegerModel:
    """Open a model that `save` or `slimsvm design` wrote."""
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise InputError(f"it is larger than {LARGEST_FILE >> 20} MB")
        document = json.loads(Path(path).read_bytes())
        if document["format"] != FORMAT:
            raise InputError(f"it has format {document['format']!r}; this version reads {FORMAT}")
        if document["type"] == IntegerModel.__name__:
            return _integer_model(document["model"])
        if document["type"] == KernelModel.__name__:
            return _kernel_model(document["model"])
        raise InputError(f"it holds an unknown type of model, {document['type']!r}")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except KeyError as error:
        raise InputError(f"{path} is not a slimsvm model: it lacks the field {error}") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a valid slimsvm model: {error}") from error
