"""How a command runs, and where its words go."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from slimsvm.runtime import caches

if TYPE_CHECKING:
    from slimsvm.report.words import Line
    from slimsvm.runtime.parallel import Workers


@dataclass(frozen=True)
class Run:
    """The options that every command has."""

    as_json: bool = False
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        caches.require_numba_cache()

    @contextmanager
    def workers(self) -> Iterator[Workers]:
        """Local ones or a cluster's, which report their progress on stderr."""
        from slimsvm.cli.display import progress_bars
        from slimsvm.runtime.cluster import connect

        with progress_bars() as progress, connect(self.scheduler, self.jobs, progress) as workers:
            yield workers

    def tell(self, lines: Sequence[Line]) -> None:
        """Before the result: beside the progress, if stdout is kept for JSON."""
        from slimsvm.cli.display import show

        show(lines, sys.stderr if self.as_json else sys.stdout)

    def finish(self, result: Mapping[str, Any], lines: Sequence[Line]) -> None:
        """Print the result: as JSON if that was asked for, else as the lines."""
        if self.as_json:
            print(json.dumps(result, indent=2))
        else:
            self.tell(lines)


class LongRun(Run):
    """Of a command whose grids and studies can go to a cluster."""

    def __post_init__(self) -> None:
        super().__post_init__()
        caches.require_temporary_folder()  # for the report and the compilers, which come last
