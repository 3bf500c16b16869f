"""What every study gives its user: findings, figures, and tables as CSV and JSON."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd

from slimsvm.report.page import finite, render_page


@dataclass(frozen=True)
class StudyReport:
    """Tables hold none of the user's text, which a spreadsheet could take for a formula."""

    title: str
    findings: list[str]
    figures: list[tuple[str, str]]
    """Captions and data addresses."""
    tables: dict[str, pd.DataFrame]
    values: dict[str, Any]

    @property
    def records(self) -> dict[str, Any]:
        return {name: finite(table.to_dict("records")) for name, table in self.tables.items()}

    def summary(self) -> dict[str, Any]:
        head = {"slimsvm": version("slimsvm"), "findings": self.findings}
        return head | dict(finite(self.values)) | {"tables": self.records}

    def files(self) -> dict[str, str]:
        parts = {"findings": self.findings, "figures": self.figures, "tables": self.records}
        csv = {
            f"{name}.csv": table.to_csv(index=False, lineterminator="\n")
            for name, table in self.tables.items()
        }
        return {"report.html": render_page("study.html.jinja", self.title, **parts), **csv}
