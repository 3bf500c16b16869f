"""The printed lines that any test has: recalls, the confusion matrix, and each group's score."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from slimsvm.report.words import Line, under

if TYPE_CHECKING:
    from slimsvm.stats.accuracy import GroupAccuracy

MOST_SHARES = 8
MOST_MISTAKES = 5
MOST_GROUPS = 20
TABLE_WIDTH = 88
"""In characters. A wider confusion matrix gives way to a list of the commonest mistakes."""


def lowest_first(shares: Iterable[tuple[str, float | None]], most: int = MOST_SHARES) -> str:
    """Labels with their shares, from the lowest. Those without one are left out."""
    ranked = sorted((share, label) for label, share in shares if share is not None)
    shown = ", ".join(f"{label} {share:.1%}" for share, label in ranked[:most])
    return f"{shown}, and {len(ranked) - most} no lower" if len(ranked) > most else shown


def _aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """Its first column to the left, and the others to the right."""
    cells = [[cell.replace("\n", r"\n") for cell in row] for row in table]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in cells]


def confusion_lines(
    classes: Sequence[str],
    confusion: Sequence[Sequence[int]],
    unknown: Sequence[int] | None,
    *,
    answers: int | None = None,
    truth: str = "true",
) -> list[Line]:
    """The matrix, or the commonest mistakes if it is too wide.

    Parameters
    ----------
    classes, confusion : The labels, and the rows of each [true class, answer].
    unknown : [true class] the rows that got no class, if the model has that answer.
    answers : How many of the classes the model can give, by default all.
    truth : A word for what the answers are held against.
    """
    heads = [*classes[:answers], *(["unknown"] if unknown else [])]
    counts = [
        [*row[:answers], *([unknown[at]] if unknown else [])] for at, row in enumerate(confusion)
    ]
    tested = [at for at, row in enumerate(counts) if any(row)]
    rows = [[classes[at], *(f"{count:,}" for count in counts[at])] for at in tested]
    table = _aligned([[f"{truth} \\ answer", *heads], *rows])
    if len(table[0]) <= TABLE_WIDTH:
        return under("Confusion", table)
    columns = len(classes[:answers])
    mistakes = [
        (count, f"{classes[at]} taken for {heads[answer]}: {count:,} of {sum(counts[at]):,}")
        for at in tested
        for answer, count in enumerate(counts[at])
        if count and (answer != at or answer >= columns)
    ]
    mistakes.sort(key=lambda each: -each[0])
    return under("Confusion", [text for _, text in mistakes[:MOST_MISTAKES]] or ["no mistakes"])


def group_lines(
    groups: Sequence[GroupAccuracy], column: str | None, unit: str, *, one_class: bool
) -> list[Line]:
    """A table of the groups, from the least accurate. One group needs none."""
    if len(groups) < 2:
        return []
    ranked = sorted(groups, key=lambda group: group.accuracy)
    heads = ["false alarms", "caught"] if one_class else ["accuracy"]
    table = [[column or "group", unit, *heads]]
    for group in ranked[:MOST_GROUPS]:
        shares: list[float | None] = [group.accuracy]
        if one_class:
            quiet, caught = group.recall
            shares = [None if quiet is None else 1 - quiet, caught]
        cells = ("-" if share is None else f"{share:.1%}" for share in shares)
        table.append([group.name, f"{group.rows:,}", *cells])
    texts = _aligned(table)
    if len(ranked) > MOST_GROUPS:
        texts.append(f"and {len(ranked) - MOST_GROUPS:,} no less accurate")
    return under("By group", texts)
