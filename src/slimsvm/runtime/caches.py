"""Somewhere to write for Numba, zig, Yosys and Matplotlib, also for a user who has no home.

Each tool finds its folder through the environment. A variable is changed only where the folder
that it leads to cannot be written. Every start runs this, so rare needs are imported late.
"""

import os
import stat
import sys

from slimsvm.errors import InputError

_IN_USER_CACHE = "numba", "zig", "YoWASP", "wasmtime", "matplotlib"
"""What the tools make under XDG_CACHE_HOME. Both builds of Yosys run on Wasmtime."""
_OVERRIDES = "ZIG_GLOBAL_CACHE_DIR", "YOWASP_CACHE_DIR", "MPLCONFIGDIR"
"""Variables by which a user sends one tool elsewhere. Numba passes over a bad one by itself."""


def try_writing(folder: str | os.PathLike[str]) -> None:
    """Raise OSError unless the folder can be written, or made if it is missing. Leaves nothing.

    Modes do not tell: root passes them, and a file system may refuse what they allow.
    """
    nearest = os.path.abspath(folder)
    while not os.path.lexists(nearest) and nearest != os.path.dirname(nearest):
        nearest = os.path.dirname(nearest)
    # Named as an output folder's drafts are, so that one left by a kill is cleared with them.
    probe = os.path.join(nearest, f".slimsvm.{os.urandom(4).hex()}.new")
    os.mkdir(probe)
    os.rmdir(probe)


def _writable(*parts: str) -> bool:
    try:
        try_writing(os.path.join(*parts))
    except OSError:
        return False
    return True


def _private_folder() -> str:
    """A temporary folder that is this user's alone, since caches hold pickles and machine code.

    It has a fixed name, so that later runs need not compile again. If anything else has taken that
    name, the folder is a new one, and lasts as long as the process.
    """
    import atexit
    import shutil
    import tempfile
    from contextlib import suppress

    folder = os.path.join(tempfile.gettempdir(), f"slimsvm-cache-{os.geteuid()}")
    with suppress(FileExistsError):
        os.mkdir(folder, stat.S_IRWXU)
    found = os.lstat(folder)
    shared = found.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not shared:
        return folder
    folder = tempfile.mkdtemp(prefix="slimsvm-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _user_cache() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def _matplotlib_settings() -> str:
    if sys.platform == "darwin":
        return os.path.expanduser("~/.matplotlib")
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(settings, "matplotlib")


def _provide_home() -> None:
    """Zig reads HOME alone, and Wasmtime needs a home even if its cache is elsewhere."""
    import pwd

    try:
        os.environ["HOME"] = pwd.getpwuid(os.geteuid()).pw_dir
    except KeyError:  # a container's user, known only by a number
        os.environ["HOME"] = _private_folder()


def _unusable_variables() -> list[str]:
    """The variables that, set or not, lead a tool to a folder that it cannot write."""
    names = [name for name in _OVERRIDES if name in os.environ and not _writable(os.environ[name])]
    if "MPLCONFIGDIR" not in os.environ and not _writable(_matplotlib_settings()):
        names.append("MPLCONFIGDIR")
    if not all(_writable(_user_cache(), tool) for tool in _IN_USER_CACHE):
        names.append("XDG_CACHE_HOME")
    return names


def provide_caches() -> None:
    """Send each tool that could not write its cache to a private folder, in child processes too."""
    if os.name != "posix":
        return
    try:
        if not os.environ.get("HOME"):
            _provide_home()
        if names := _unusable_variables():
            private = _private_folder()
            for name in names:
                os.environ[name] = os.path.join(private, name.lower())
    except OSError:
        pass  # No temporary folder either. Work that needs none still runs; the rest is refused.


def require_numba_cache() -> None:
    """Raise InputError if Numba has no place for compiled code: importing any would fail."""
    places = (
        os.environ.get("NUMBA_CACHE_DIR"),
        os.path.join(os.path.dirname(__file__), "__pycache__"),
        os.path.join(_user_cache(), "numba"),
    )
    if not any(place and _writable(place) for place in places):
        raise InputError("no folder for compiled code can be written: set TMPDIR to one that can")


def require_temporary_folder() -> str:
    """The folder for temporary files. Raises InputError if none can be written."""
    import tempfile

    try:
        return tempfile.gettempdir()
    except FileNotFoundError as error:
        raise InputError(
            "no temporary folder can be written: set TMPDIR to one that can"
        ) from error


def require_loadable_builds() -> None:
    """Raise InputError if a library that is built in the temporary folder could not be loaded."""
    folder = require_temporary_folder()
    if sys.platform == "linux" and os.statvfs(folder).f_flag & os.ST_NOEXEC:
        raise InputError(
            f"{folder} is mounted noexec, so the C cannot be checked there: "
            "set TMPDIR to another folder"
        )
