"""Opening a model file. The models' constructors validate every field."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from slimsvm.data.schema import Schema
from slimsvm.errors import InputError
from slimsvm.model.classifier import FORMAT
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.encoder import Encoder
from slimsvm.model.exp_table import ExpTable
from slimsvm.model.fraction import Series
from slimsvm.model.input_map import InputMap
from slimsvm.model.integer_model import IntegerModel, Projection
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel
from slimsvm.model.wide_model import WideModel
from slimsvm.runtime.files import read_limited


def _kernel_model(stored: dict[str, Any]) -> KernelModel:
    kernel, rule = stored["kernel"], stored["rule"]
    parts: dict[str, Any] = {
        "schema": Schema(**stored["schema"]),
        "input_map": InputMap(**stored["input_map"]),
        "kernel": Kernel(**kernel | {"kind": KernelKind(kernel["kind"])}),
        "rule": DecisionRule(**rule | {"kind": RuleKind(rule["kind"])}),
    }
    return KernelModel(**stored | parts)


def _integer_parts(stored: dict[str, Any], activation: ExpTable | Series) -> dict[str, Any]:
    return stored | {
        "source": _kernel_model(stored["source"]),
        "encoder": Encoder(**stored["encoder"]),
        "projection": None if stored["projection"] is None else Projection(**stored["projection"]),
        "activation": activation,
    }


def _model(kind: object, stored: dict[str, Any]) -> KernelModel | IntegerModel:
    if kind == KernelModel.__name__:
        return _kernel_model(stored)
    if kind == IntegerModel.__name__:
        return IntegerModel(**_integer_parts(stored, ExpTable(**stored["activation"])))
    if kind == WideModel.__name__:
        series = stored["activation"] | {"kind": KernelKind(stored["activation"]["kind"])}
        return WideModel(**_integer_parts(stored, Series(**series)))
    raise InputError(f"it holds an unknown type of model, {kind!r}")


def parse(content: bytes, path: Path) -> KernelModel | IntegerModel:
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise InputError(f"it has format {document['format']!r}; this version reads {FORMAT}")
        return _model(document["type"], document["model"])
    except KeyError as error:
        raise InputError(f"{path} is not a slimsvm model: it lacks the field {error}") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a valid slimsvm model: {str(error)[:200]}") from error


def load(path: str | os.PathLike[str]) -> KernelModel | IntegerModel:
    """Open a model that `save` or `slimsvm design` wrote."""
    return parse(read_limited(Path(path)), Path(path))
