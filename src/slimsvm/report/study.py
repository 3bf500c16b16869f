"""What every study gives its user: findings, figures, and tables as CSV and JSON."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import pandas as pd

from slimsvm.report.page import finite, render_page


class Plot(NamedTuple):
    """A figure of a study's page."""

    caption: str
    address: str
    """The picture itself, as a data address."""


@dataclass(frozen=True, kw_only=True)
class StudyReport:
    """A study as its user sees it."""

    title: str
    findings: list[str]
    """Paragraphs, which are also printed."""
    figures: list[Plot]
    tables: dict[str, pd.DataFrame]
    """They hold none of the user's text, which a spreadsheet could take for a formula."""
    values: dict[str, Any]
    """The summary's keys that are this study's own."""

    @property
    def records(self) -> dict[str, Any]:
        """Each table as a list of rows, each row a dictionary by column."""
        return {name: finite(table.to_dict("records")) for name, table in self.tables.items()}

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds, but for the list of files."""
        return {
            "slimsvm": version("slimsvm"),
            "findings": self.findings,
            **finite(self.values),
            "tables": self.records,
        }

    def files(self) -> dict[str, str]:
        """The text of the page and of each table's CSV, by file name."""
        page = render_page(
            "study.html.jinja",
            self.title,
            findings=self.findings,
            figures=self.figures,
            tables=self.records,
        )
        csv = {
            f"{name}.csv": table.to_csv(index=False, lineterminator="\n")
            for name, table in self.tables.items()
        }
        return {"report.html": page, **csv}
