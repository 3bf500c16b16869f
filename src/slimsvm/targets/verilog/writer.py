"""The core's Verilog, its test bench, and its page."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass

import numpy as np

from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.targets.names import comment_text
from slimsvm.targets.probes import stored_rows
from slimsvm.targets.templates import code_templates
from slimsvm.targets.verilog.core import core_stages
from slimsvm.targets.verilog.plan import CorePlan
from slimsvm.targets.verilog.span import number
from slimsvm.targets.verilog.stage import Stage

TEST_CYCLES = 60_000
"""The test bench has about as many rows as take this long."""
_TEST_ROWS = 6, 48
"""The fewest and the most."""
_LINE_WIDTH = 100


@dataclass(frozen=True)
class Written:
    """A core's stages, with its lanes and its cycles from one row to the next."""

    stages: list[Stage]
    lanes: int
    interval: int
    latency: int
    """Cycles from a row's first code to its class, both counted, in an idle core."""

    @property
    def score_bits(self) -> int:
        """The width of `out_score`."""
        return self.stages[-1].output.span.bits


def _as_text(text: object) -> str:
    """Markdown gives a character reference no meaning."""
    return re.sub(r"[^\w .,-]|_", lambda match: f"&#{ord(match[0])};", str(text))


def _remark(text: str, indent: int = 0) -> str:
    """Our own words as a comment, in as many lines as they need."""
    start = " " * indent + "// "
    return textwrap.fill(text, _LINE_WIDTH, initial_indent=start, subsequent_indent=start)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _module(stage: Stage, prefix: str) -> str:
    """The stage's own module, whose name starts with the core's."""
    return _TEMPLATES.get_template(stage.template).render(
        prefix=prefix, stage=stage, units=stage.units, tables=stage.tables, **stage.values
    )


_TEMPLATES = code_templates(
    "slimsvm.targets.verilog",
    {
        "text": _as_text,
        "comment": comment_text,
        "remark": _remark,
        "counted": _counted,
        "number": number,
        "module": _module,
    },
)


def render(template: str, model: IntegerModel, name: str, core: Written, **values: object) -> str:
    """The text of a file in templates/, which sees the arguments and the `values`."""
    bits = {
        "code_bits": model.encoder.code_bits,
        "class_bits": (model.rule.classes - 1).bit_length(),
    }
    return _TEMPLATES.get_template(template).render(
        model=model, name=name, core=core, **bits, **values
    )


def write_core(model: IntegerModel, lanes: int | None) -> Written:
    """The model's core, with up to `lanes` lanes, or the default for None."""
    plan = CorePlan.of(model, lanes)
    stages = core_stages(plan)
    latency = len(model.encoder.features) + sum(stage.cycles for stage in stages)
    return Written(stages=stages, lanes=plan.lanes, interval=plan.interval, latency=latency)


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
