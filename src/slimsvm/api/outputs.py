"""Writing a design's or a study's folder."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from slimsvm.report.study import StudyReport
from slimsvm.runtime.folders import write_folder


def write_study(report: StudyReport, folder: Path) -> dict[str, Any]:
    """Returns the summary."""
    return write_folder(folder, report.files(), report.summary())
