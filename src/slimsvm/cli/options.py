"""The application, and the arguments that several commands take."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from slimsvm.cli.run import LongRun, Run
from slimsvm.data.options import ColumnOptions


def _epilog(examples: Sequence[str]) -> str | None:
    """The end of a page of help. After the backspace, lines are not wrapped."""
    lines = [f"  slimsvm {words}" for words in examples]
    return "\n".join(["\b", "Examples:", *lines]) if lines else None


def command_group(purpose: str, examples: Sequence[str] = ()) -> typer.Typer:
    """An application, or a group of subcommands, with plain help and plain errors."""
    return typer.Typer(
        help=purpose,
        epilog=_epilog(examples),
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


app = command_group(
    "The smallest kernel classifier that keeps your accuracy, as verified integer C or Verilog.",
    examples=[
        "design example:watch",
        "design imu.csv --group subject --flash 2kB",
        "evaluate slimsvm-out field.csv",
        "export slimsvm-out --to arduino --out imu",
        "design --help",
    ],
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"slimsvm {version('slimsvm')}")
        raise typer.Exit


@app.callback()
def _options_of_the_app(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


Data = Annotated[Path, Argument(help="A data file, example:NAME or artificial:NAME.")]
Model = Annotated[Path, Argument(help="A slimsvm or LIBSVM model file, or a design's folder.")]
ScaleFile = Annotated[
    Path | None, Option(metavar="FILE", help="svm-scale's ranges, for a LIBSVM model.")
]
Name = Annotated[str, Option(help="Starts every C name and file name.")]
Out = Annotated[Path, Option(metavar="DIR", help="Replaced whole.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="For the splits and the fits.")]


def _column(purpose: str, kind: object = str) -> object:
    return Annotated[kind | None, Option(metavar="COLUMN", help=purpose)]  # type: ignore[operator]


_SHARED: dict[type, dict[str, object]] = {
    ColumnOptions: {
        "label": _column(
            "By name, or by position from 1. Default: class, label or target, else the last."
        ),
        "group": _column("Its rows are never split. Default: a column that names their source."),
        "ignore": _column("Leave out. May be repeated.", list[str]),
        "feature": _column(
            "Keep a column that looks like a source or a clock. May be repeated.", list[str]
        ),
        "ordered": Annotated[
            bool | None, Option("--ordered", help="A recording: split into contiguous blocks.")
        ],
        "independent": Annotated[
            bool | None, Option("--independent", help="Independent draws: split at random.")
        ],
        "exact_labels": Annotated[
            bool | None,
            Option("--exact-labels", help="Every spelling is a class, also NA or IDLE and idle."),
        ],
        "encoding": Annotated[
            str | None, Option(metavar="NAME", help="Of a text file, such as cp1252 or gbk.")
        ],
        "skip_bad_lines": Annotated[
            bool | None,
            Option("--skip-bad-lines", help="Leave out damaged lines, and count them."),
        ],
        "rate": Annotated[
            float | None, Option(metavar="HZ", help="Of recordings, if the files do not tell.")
        ],
        "channels": Annotated[
            int | None,
            Option(metavar="N", help="Each line is one capture, with N channels interleaved."),
        ],
    },
    Run: {
        "as_json": Annotated[
            bool | None, Option("--json", help="Print one JSON object and nothing else.")
        ],
        "jobs": Annotated[
            int | None, Option(min=1, metavar="N", help="Workers. Default: one a core.")
        ],
    },
}
_SHARED[LongRun] = _SHARED[Run] | {
    "scheduler": Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ]
}


def command(
    group: typer.Typer = app, *, examples: Sequence[str] = ()
) -> Callable[[Callable[..., None]], None]:
    """Add a subcommand. A parameter of a shared type becomes one option for each of its fields."""

    def add(function: Callable[..., None]) -> None:
        declared = inspect.signature(function).parameters.values()
        bundles = {each.name: each.annotation for each in declared if each.annotation in _SHARED}

        @functools.wraps(function)
        def gather(**values: Any) -> None:
            for name, kind in bundles.items():
                fields = {field: values.pop(field) for field in _SHARED[kind]}
                values[name] = kind(**{field: v for field, v in fields.items() if v is not None})
            function(**values)

        parameters = [each for each in declared if each.name not in bundles] + [
            inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for kind in bundles.values()
            for field, hint in _SHARED[kind].items()
        ]
        gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gather.__annotations__ = {each.name: each.annotation for each in parameters}
        group.command(epilog=_epilog(examples))(gather)

    return add
