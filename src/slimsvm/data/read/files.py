"""The data files among some paths, folders and zip archives. No archive is unpacked to disk."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

from slimsvm.data.read.formats import example_file
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.workbook import WORKBOOK_PARTS
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_UNPACKED, MOST_FILES

EDGE_IMPULSE = re.compile(rb'(\xef\xbb\xbf)?\s*\{[\s\S]*"(payload|interval_ms)"\s*:')
_HIDDEN = re.compile(r"\..*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.I)
"""What a desktop leaves about, and its user does not see."""
_NO_DATA = re.compile(
    r"(read_?me|licen[cs]e|copying|changelog|citation)([-_. ].*)?|(notes?|notice|authors)(\.txt)?"
    r"|.*\.(labels|md|rst|pdf|docx?|rtf|html?|png|jpe?g|gif|svg|mp4|mov|py|ipynb|m|r|sh|bat"
    r"|c|cpp|h|ino|v|ya?ml|toml|ini|cfg|properties|bak)",
    re.I,
)
_TRAINING, _TESTING = ("training", "train"), ("testing", "test")
_PUBLISHED_SIDE = re.compile(r".*_(TRAIN|TEST)\.ts(\.\w+)?")
_ZIP_FAULTS = zipfile.BadZipFile, RuntimeError  # the latter for a password or an unknown method
_SHOWN = 3


@dataclass(frozen=True)
class DataFile:
    """A file on disk, or a member of an archive."""

    path: Path
    """As messages name it. A member's is below its archive's, and is never opened."""
    folders: tuple[str, ...]
    """Those that it lies in, from the root. An archive counts as one."""
    content: Callable[[], bytes] | None = None
    """For one that is not on disk."""

    def source(self, encoding: str | None = None) -> Source:
        """Its bytes and text."""
        with reading(self.path, *_ZIP_FAULTS):
            return Source(self.path, encoding, self.content() if self.content else None)


@dataclass(frozen=True)
class Files:
    """The files of one data set, in order."""

    path: Path
    """What messages call them together."""
    files: Sequence[DataFile]
    single: bool
    """Whether one plain file was given, and no folder or archive."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.files)

    def split(self) -> tuple[Files, Files | None]:
        """Those to train on, and those to test on if folders named so make a split."""
        levels = zip(*(file.folders for file in self.files), strict=False)
        shared = sum(1 for _ in takewhile(lambda names: len({*names}) == 1, levels))
        sides: dict[tuple[str, ...] | None, list[DataFile]] = {}
        for file in self.files:
            side, within = _side(file, shared)
            sides.setdefault(side, []).append(within)
        if _TRAINING not in sides or _TESTING not in sides:
            return self, None
        if None in sides:
            raise InputError(
                f"{sides[None][0].path} is in neither the training nor the testing folder: move it "
                "into one, or give those two folders alone"
            )
        return replace(self, files=sides[_TRAINING]), replace(self, files=sides[_TESTING], notes=())

    def to_test(self) -> Files:
        """Those that a given model is tested on: all, or the testing side of a split."""
        testing = self.split()[1]
        if testing is None:
            return self
        return replace(testing, notes=(*self.notes, "The training files are left out of the test."))


def _side(file: DataFile, shared: int) -> tuple[tuple[str, ...] | None, DataFile]:
    """Its side of a split, and the file without the folder that says so, which is no class.

    The first folders, which are `shared` by all files, say nothing.
    """
    published = _PUBLISHED_SIDE.fullmatch(file.path.name)
    for at, name in enumerate((*file.folders[shared:], published[1] if published else ""), shared):
        for side in (_TRAINING, _TESTING):
            if name.lower() in side:
                return side, replace(file, folders=file.folders[:at] + file.folders[at + 1 :])
    return None, file


def is_collection(path: Path) -> bool:
    """Whether it is a folder or a zip archive. A workbook is a zip too, but holds one table."""
    with reading(path, *_ZIP_FAULTS):
        if not path.is_file():  # a pipe must not be read here
            return path.is_dir()
        with path.open("rb") as file:
            if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
                return False
            return WORKBOOK_PARTS.isdisjoint(zipfile.ZipFile(file).namelist())


def _check_count(path: Path, count: int) -> None:
    if count > MOST_FILES:
        raise InputError(f"{path} has over {MOST_FILES:,} files, which is the limit")


def _folders(folder: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(folder)).parts


def _members(path: Path) -> Iterator[DataFile]:
    """The sizes that an archive states can be trusted, since no more than that is unpacked."""
    archive = zipfile.ZipFile(path)
    members = [member for member in archive.infolist() if not member.is_dir()]
    _check_count(path, len(members))
    if (size := sum(member.file_size for member in members)) > LARGEST_UNPACKED:
        raise InputError(
            f"{path} unpacks to {size:,} bytes, and the limit is {LARGEST_UNPACKED:,}: "
            "take a part of its files"
        )
    root = (*_folders(path.parent), path.stem)
    for member in members:
        parts = [part for part in re.split(r"[/\\]", member.filename) if part.strip(".")]
        if parts and not any(map(_HIDDEN.fullmatch, parts)):
            content = partial(archive.read, member)
            yield DataFile(path.joinpath(*parts), (*root, *parts[:-1]), content)


def _walk(path: Path) -> Iterator[DataFile]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    seen = {path.resolve()}
    for name, below, names in os.walk(path, onerror=refuse, followlinks=True):
        folder = Path(name)
        visible = sorted(each for each in below if not _HIDDEN.fullmatch(each))
        below.clear()
        for each in visible:  # a link may lead back to a folder that has been read
            if (real := (folder / each).resolve()) not in seen:
                seen.add(real)
                below.append(each)
        folders = _folders(folder)
        yield from (
            DataFile(folder / each, folders) for each in names if not _HIDDEN.fullmatch(each)
        )


def _natural_order(file: DataFile) -> list[list[str | int]]:
    """With numbers by their value, so that 2.csv comes before 10.csv."""
    return [
        [int(run) if at % 2 else run.casefold() for at, run in enumerate(re.split(r"(\d+)", part))]
        for part in file.path.parts
    ]


def _is_data(file: DataFile) -> bool:
    suffix = file.path.suffix.lower()
    if _NO_DATA.fullmatch(file.path.name) and suffix not in (".csv", ".wav"):
        return False
    if suffix == ".zip":
        raise InputError(
            f"{file.path} is an archive within a folder or an archive: give it by itself, or "
            "unpack it and move it away"
        )
    if file.content is None and file.path.exists() and not file.path.is_file():
        return False
    return suffix != ".json" or EDGE_IMPULSE.match(file.source().head) is not None


def _plain_file(path: Path) -> DataFile:
    path = example_file(path)
    if not path.is_fifo():
        return DataFile(path, _folders(path.parent))
    content = path.read_bytes()  # a pipe can be read only once
    return DataFile(path, _folders(path.parent), lambda: content)


def find_files(paths: Sequence[Path]) -> Files:
    """The files at some paths, in the order given. A folder's or an archive's are sorted by name.

    Hidden files are passed over. Others that are no data, such as a README, are counted in a note.
    """
    files: list[DataFile] = []
    skipped: list[str] = []
    single = len(paths) == 1
    for path in paths:
        with reading(path, *_ZIP_FAULTS):
            if not is_collection(path):
                found = [_plain_file(path)]
            else:
                found = list(islice((_walk if path.is_dir() else _members)(path), MOST_FILES + 1))
                found.sort(key=lambda file: (_natural_order(file), file.path))
                single = False
            _check_count(path, len(files) + len(found))
            for file in found:
                # A shell's * names the README too.
                if single or _is_data(file):
                    files.append(file)
                else:
                    skipped.append(file.path.name)

    together = Path(paths[0] if len(paths) == 1 else f"{paths[0]} and the other files")
    if not files:
        raise InputError(f"there are no data files in {together}")
    # A file that is given twice would sit on both sides of a split.
    distinct = {(*file.folders, file.path.name): file for file in files}
    notes = skipped_note("as no data", skipped)
    return Files(together, list(distinct.values()), single, notes)


def skipped_note(reason: str, names: Sequence[str]) -> tuple[str, ...]:
    """The note on files that are left out, if there are any."""
    shown = ", ".join(names[:_SHOWN]) + (", ..." if len(names) > _SHOWN else "")
    return (f"Files left out, {reason}: {len(names):,} ({shown}).",) if names else ()
