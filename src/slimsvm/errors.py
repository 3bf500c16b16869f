"""The errors that users see. Each message names the cause and stands on its own."""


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
