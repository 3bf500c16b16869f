"""Writing a design's or a study's folder."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from slimsvm.evidence.pipeline import Design
from slimsvm.report.design import design_page
from slimsvm.report.study import StudyReport
from slimsvm.report.summary import summarise
from slimsvm.runtime.folders import write_folder
from slimsvm.targets.c.writer import c_files
from slimsvm.targets.names import check_name


def write_design(design: Design, folder: Path, name: str) -> dict[str, Any]:
    """Returns the summary."""
    summary = summarise(design, check_name(name))
    files = {
        f"{name}.json": design.model.to_json(),
        **c_files(design.model, name),
        "report.html": design_page(design, summary),
    }
    return write_folder(folder, files, summary)


def write_study(report: StudyReport, folder: Path) -> dict[str, Any]:
    """Returns the summary."""
    return write_folder(folder, report.files(), report.summary())
