"""The command line: arguments, progress and tables."""

import atexit
import gc
import sys
import warnings

from slimsvm.cli import endings
from slimsvm.errors import InputError, SlimSVMError, options_as_flags


def _note(message: Warning | str, *_: object, **__: object) -> None:
    print(f"slimsvm: {message}", file=sys.stderr)


def _fail(error: Exception, status: int) -> None:
    from slimsvm.cli.display import printable

    print(f"slimsvm: {printable(str(error))}", file=sys.stderr)
    sys.exit(status)


def _run_command() -> None:
    # Imported only now that Ctrl-C is looked after.
    from slimsvm.cli import commands, studies  # noqa: F401 (they add their commands to the app)
    from slimsvm.cli.options import app

    try:
        with options_as_flags():
            app(prog_name="slimsvm")
    except SlimSVMError as error:
        _fail(error, error.exit_status)
    except OSError as error:  # the system's own refusal, such as a full temporary folder
        _fail(error, InputError.exit_status)
    finally:
        sys.stdout.flush()  # while a failure can still set the exit status


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its status."""
    # Imports make many objects and little garbage. Searching them takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.showwarning = _note
    try:
        endings.watch_for_ctrl_c()
        endings.watch_output()
        _run_command()
    except KeyboardInterrupt:
        endings.exit_interrupted()
    except SystemExit as done:
        if done.code == endings.INTERRUPTED:  # Typer's word for a KeyboardInterrupt
            endings.exit_interrupted()
        raise
