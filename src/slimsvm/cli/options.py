"""The application, and the arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="The smallest kernel classifier that keeps your accuracy, as verified integer C.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


COLUMN = "COLUMN"
Data = Annotated[Path, Argument(help="A CSV file, gzipped or not, a LIBSVM file, or example:NAME.")]
Model = Annotated[Path, Argument(help="A model's JSON file.")]
Name = Annotated[str, Option(help="Starts every C name and file name.")]
Target = Annotated[str, Option(metavar="CHIP", help="cortex-m0, cortex-m4, rv32 or atmega328p.")]
Label = Annotated[
    str | None,
    Option(
        metavar=COLUMN,
        help="By name, or by position from 1. Default: class, label or target, else the last.",
    ),
]
Group = Annotated[
    str | None,
    Option(
        metavar=COLUMN,
        help="Its rows are never split. Default: a column named like subject, session or batch.",
    ),
]
Ignore = Annotated[list[str] | None, Option(metavar=COLUMN, help="Leave out. May be repeated.")]
Feature = Annotated[
    list[str] | None,
    Option(metavar=COLUMN, help="Keep a column that looks like a group or an id. May be repeated."),
]
Ordered = Annotated[bool, Option("--ordered", help="A recording: split into contiguous blocks.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Workers. Default: one a core.")]
RealRows = Annotated[Path | None, Option("--data", metavar="DATA", help="Real rows to test with.")]
Out = Annotated[Path, Option(metavar="DIR", help="Replaced whole.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="For the splits and the fits.")]
