"""What the command line prints."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, TextIO

from slimsvm.report.lines import as_text
from slimsvm.report.words import Line

if TYPE_CHECKING:
    from slimsvm.runtime import parallel
    from slimsvm.runtime.arrays import Ints


def printable(text: str) -> str:
    """Control characters in a user's text must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def show(lines: Sequence[Line], stream: TextIO) -> None:
    """Print headed lines at once."""
    if lines:
        print(printable(as_text(lines)), file=stream, flush=True)


def show_labels(labels: Sequence[object], batches: Sequence[Ints], *, as_json: bool) -> None:
    """Print a label for each class index. A line break in one is escaped, so lines stay rows."""
    if as_json:
        texts = [json.dumps(str(label)) for label in labels]
        opening, between, closing = '{"labels": [', ", ", "]}"
    else:
        texts = [str(label).replace("\n", r"\n").replace("\r", r"\r") for label in labels]
        opening, between, closing = "", "\n", ""
    for number, classes in enumerate(batches):
        sys.stdout.write(between if number else opening)
        sys.stdout.write(between.join(map(texts.__getitem__, classes.tolist())))
    print(closing)


def show_details(
    labels: Sequence[object], features: Sequence[str], batches: Sequence[Ints], *, as_json: bool
) -> None:
    """Print batches as `Predictions` has them with details: as columns, or as lists by key."""
    names = [*features, None]  # the index -1 is no feature
    rows = (
        (str(labels[label]), confidence, novelty, names[feature])
        for batch in batches
        for label, confidence, novelty, feature in batch.tolist()
    )
    keys = "labels", "confidence", "novelty", "strangest"
    if as_json:
        print(json.dumps(dict(zip(keys, zip(*rows, strict=True), strict=True))))
        return
    for row in chain([("label", *keys[1:])], rows):
        cells = ("" if cell is None else printable(str(cell)).replace("\n", r"\n") for cell in row)
        print("\t".join(cells))


@contextmanager
def progress_bars() -> Iterator[parallel.Progress]:
    """Bars on a terminal; in a log, one line for each stage."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
                if not console.is_terminal:
                    console.print(f"{stage}...", highlight=False)
            bars.update(tasks[stage], completed=done, total=total)

        yield update
