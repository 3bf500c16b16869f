"""A finished design, and its folder."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slimsvm.api.inputs import PathLike
from slimsvm.evidence.assessment import Evidence
from slimsvm.evidence.recordings import RecordingEvidence
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.report.design import design_page, notebook_view
from slimsvm.report.lines import as_text, design_lines
from slimsvm.report.summary import Summary, summarise
from slimsvm.runtime.folders import SUMMARY, write_folder
from slimsvm.targets.c.writer import c_files


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """What `slimsvm.design` returns. It prints as the command does, and in a notebook with a plot.

    Attributes
    ----------
    model : The IntegerModel, which is what runs on the chip.
    reference : The real-valued SVM that it is held to.
    summary : Its figures, as in summary.json.
    evidence : All that the figures come from, including the training and test rows.
    name : Starts every C name and file name.
    recordings : For a design from recordings, its windows and how they were chosen.
    """

    evidence: Evidence
    name: str = "model"
    recordings: RecordingEvidence | None = None

    @property
    def model(self) -> IntegerModel:
        """The chosen classifier."""
        return self.evidence.selection.on_chip

    @property
    def reference(self) -> KernelModel:
        """The tuned SVM, or the model that was given. For recordings, it takes the pool's rows."""
        return self.evidence.selection.reference

    @cached_property
    def summary(self) -> Summary:
        """The figures, by attribute or by key. `summary.as_dict()` is ready for JSON."""
        files = [f"{self.name}.json", *self._code, "report.html", SUMMARY]
        return summarise(self.evidence, self.name, files, self.recordings)

    @cached_property
    def _code(self) -> dict[str, str]:
        return c_files(self.model, self.name)

    def write(self, folder: PathLike) -> list[Path]:
        """Write the model, its C, the report and the summary, and return their paths.

        The folder is replaced whole. It must be new, empty, or an earlier design's.
        """
        files = {
            f"{self.name}.json": self.model.to_json(),
            **self._code,
            "report.html": design_page(self.evidence, self.summary, self.recordings),
        }
        write_folder(Path(folder), files, self.summary.as_dict())
        return [Path(folder, name) for name in self.summary.files]

    def __repr__(self) -> str:
        return as_text(design_lines(self.summary))

    def _repr_html_(self) -> str:
        return notebook_view(self.evidence, self.summary)
