"""The core's Verilog, its test bench, and its page."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.targets.names import check_name, comment_text
from slimsvm.targets.probes import stored_rows
from slimsvm.targets.templates import code_templates
from slimsvm.targets.verilog.plan import CorePlan
from slimsvm.targets.verilog.toolchain import require_extra

TEST_CYCLES = 60_000
"""The test bench has about as many rows as take this long."""
_TEST_ROWS = 6, 48
"""The fewest and the most."""


@dataclass(frozen=True)
class Written:
    """A core's Verilog, with its lanes and its cycles from one row to the next."""

    verilog: str
    lanes: int
    interval: int
    latency: int
    """Cycles from a row's first code to its class, both counted, in an idle core."""
    score_bits: int


def _as_text(text: object) -> str:
    """Markdown gives a character reference no meaning."""
    return re.sub(r"[^\w .,-]|_", lambda match: f"&#{ord(match[0])};", str(text))


_TEMPLATES = code_templates("slimsvm.targets.verilog", {"text": _as_text, "comment": comment_text})


def render(template: str, model: IntegerModel, name: str, core: Written, **values: object) -> str:
    """The text of a file in templates/, which sees the arguments and the `values`."""
    bits = {
        "code_bits": model.encoder.code_bits,
        "class_bits": (model.rule.classes - 1).bit_length(),
    }
    return _TEMPLATES.get_template(template).render(
        model=model, name=name, core=core, **bits, **values
    )


def write_core(model: IntegerModel, name: str, lanes: int | None) -> Written:
    """The module NAME_core, with up to `lanes` lanes, or the default for None."""
    plan = CorePlan.of(model, lanes)
    require_extra()
    from slimsvm.targets.verilog.core import Core

    core = Core(plan)
    text = core.verilog(f"{check_name(name)}_core")
    return Written(
        verilog=text,
        lanes=plan.lanes,
        interval=plan.interval,
        latency=core.latency,
        score_bits=core.score_bits,
    )


def _packed(rows: Ints, bits: int) -> list[str]:
    return [f"{bits}'h{value % (1 << bits):X}" for value in rows.ravel().tolist()]


def verilog_files(
    model: IntegerModel, name: str, core: Written, X: Floats | None = None
) -> dict[str, str]:
    """The test bench holds some of the rows X [row, feature] if they are given.

    The core has no front end: it takes the codes of features.
    """
    count = int(np.clip(TEST_CYCLES // core.interval, *_TEST_ROWS))
    rows, ordinary = stored_rows(model.of_rows, X, count)
    tables = {
        "codes": _packed(model.encoder(rows)[0], model.encoder.code_bits),
        "scores": _packed(model.score_batch(rows), core.score_bits),
        "classes": model.of_rows.class_indices(rows).tolist(),
    }
    real = 0 if X is None else ordinary
    return {
        f"{name}_core.v": render("core.v.jinja", model, name, core),
        f"{name}_tb.v": render("tb.v.jinja", model, name, core, tables=tables, real=real),
        f"{name}_core.md": render("core.md.jinja", model, name, core),
    }
