"""The last stage: it adds the biases, and a head turns the scores into a class."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.runtime.arrays import Ints
from slimsvm.targets.verilog.span import Span
from slimsvm.targets.verilog.stage import Stage, Stream
from slimsvm.targets.verilog.tables import Column, Table


@dataclass(frozen=True, eq=False, kw_only=True)
class Head:
    """A rule's logic. Its template extends stages/decision.v.jinja, and sets `out_class`."""

    template: str
    about: str
    """What the class is."""
    cycles: int = 0
    """For which the scores wait, while the head prepares."""
    tables: dict[str, Table] = field(default_factory=dict)


def _votes(rule: DecisionRule) -> Head:
    first, second = np.triu_indices(rule.classes, 1)
    columns = [Column("first_class", first), Column("second_class", second)]
    return Head(
        template="heads/votes.v.jinja",
        about="the one with the most votes, or the earliest of those",
        cycles=1,
        tables={"pairs": Table("pair_table", "The two classes of each score.", columns)},
    )


def _head(rule: DecisionRule) -> Head:
    if rule.is_by_sign:
        second = "zero or more" if rule.zero_is_positive else "positive"
        return Head(template="heads/sign.v.jinja", about=f"1 if the score is {second}, else 0")
    if rule.kind is RuleKind.VOTES:
        return _votes(rule)
    about = "the one with the largest score, or the earliest of those"
    return Head(template="heads/largest.v.jinja", about=about)


def decision_stage(rule: DecisionRule, bias: Ints, source: Stream) -> Stage:
    """A row's scores leave one a beat. The class is valid with the last. `bias` is [score]."""
    head = _head(rule)
    tables = dict(head.tables)
    score_cycles = 1
    if (bias != bias[0]).any():
        tables["bias"] = Table("bias_table", "The bias of each score.", [Column("bias", bias)])
        score_cycles += 1
    always_signed = Span(-1, -1)
    depth = score_cycles + head.cycles
    return Stage(
        name="decision",
        about=f"The scores are the {source.name}s plus their biases. The class is {head.about}.",
        template=head.template,
        source=source,
        output=Stream("score", (source.span + Span.of(bias)) | always_signed),
        cycles=depth + 1,
        tables=tables,
        values={
            "rule": rule,
            "biases": bias.tolist(),
            "score_cycles": score_cycles,
            "depth": depth,
            "label": Span.below(rule.classes),
            "score_number": Span.below(len(bias)),
        },
    )
