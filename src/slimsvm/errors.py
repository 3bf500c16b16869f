"""The errors that users see. Each message names the cause and stands on its own."""

from collections.abc import Iterator
from contextlib import contextmanager


class SlimSVMError(Exception):
    """Base of every error that is reported as a message, without a traceback."""

    exit_status = 1


class InputError(SlimSVMError, ValueError):
    """A file, an array or an option cannot be used as given."""

    exit_status = 2


class MissingToolError(SlimSVMError):
    """An extra or a toolchain that the request needs is not installed."""

    exit_status = 2


class BudgetError(SlimSVMError):
    """No model meets the budget. The message gives the nearest miss."""

    exit_status = 3


class VerificationError(SlimSVMError):
    """Generated code did not build, or did not answer as Python does."""


_options_are_flags = False


@contextmanager
def options_as_flags() -> Iterator[None]:
    """Within this, messages name options as the command line spells them."""
    global _options_are_flags
    _options_are_flags = True
    try:
        yield
    finally:
        _options_are_flags = False


def option(name: str, value: object = None, *, flag: str = "") -> str:
    """An option for a message, as the caller would write it: `max_loss=2`, or `--max-loss 2`.

    Parameters
    ----------
    name : Its keyword in Python.
    value : None to name the option alone, and True for a switch.
    flag : Its spelling on the command line, if that is not the keyword with dashes.
    """
    if not _options_are_flags:
        return f"`{name}`" if value is None else f"`{name}={value!r}`"
    flag = flag or "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"
