"""The command line: arguments, progress and tables."""

import atexit
import gc
import io
import os
import sys
import warnings

from slimsvm.cli import commands, studies  # noqa: F401 (they add their commands to the app)
from slimsvm.cli.options import app
from slimsvm.errors import SlimSVMError

INTERRUPTED = 130


def _note(message: Warning | str, *_: object, **__: object) -> None:
    print(f"slimsvm: {message}", file=sys.stderr)


def main() -> None:
    # Imports make many objects and little garbage. Searching them takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.showwarning = _note
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be past what the terminal can show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="slimsvm")
    except SlimSVMError as error:
        from slimsvm.cli.display import printable

        print(f"slimsvm: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
    except SystemExit as done:
        if done.code == INTERRUPTED:
            # A worker may be deep in a compiler. Nothing that it makes is wanted any more.
            print("slimsvm: interrupted", file=sys.stderr, flush=True)
            os._exit(INTERRUPTED)
        raise
