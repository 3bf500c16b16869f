"""A finished design, and its folder."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slimsvm.api.candidates import finished
from slimsvm.api.inputs import PathLike
from slimsvm.api.saved import CANDIDATES
from slimsvm.evidence.assessment import Evidence
from slimsvm.evidence.samples import RecordingEvidence
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.kernel_model import KernelModel
from slimsvm.report.design import design_page, notebook_view
from slimsvm.report.design_lines import design_lines
from slimsvm.report.lines import as_text
from slimsvm.report.provenance import Provenance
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
    candidates : The model of each of the summary's `candidates`.
    evidence : All that the figures come from, including the training and test rows.
    provenance : The version, the options, the seed and the data's checksum.
    name : Starts every C name and file name.
    recordings : For a design from recordings, its windows and how they were chosen.
    """

    evidence: Evidence
    provenance: Provenance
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
    def candidates(self) -> list[IntegerModel]:
        """Every point of the report's plot, from the smallest. Only the chosen one was tested."""
        return [finished(each, self.evidence.selection) for each in self.evidence.candidates]

    @cached_property
    def summary(self) -> Summary:
        """The figures, by attribute or by key. `summary.as_dict()` is ready for JSON."""
        files = [f"{self.name}.json", *self._code, "report.html", CANDIDATES, SUMMARY]
        return summarise(self.evidence, self.provenance, self.name, files, self.recordings)

    @cached_property
    def _code(self) -> dict[str, str]:
        return c_files(self.model, self.name, origin=self.provenance.comment_lines())

    def write(self, folder: PathLike) -> list[Path]:
        """Write the model, its C, the report, the candidates and the summary. Returns the paths.

        The folder is replaced whole. It must be new, empty, or an earlier design's.
        """
        files = {
            f"{self.name}.json": self.model.to_json(),
            **self._code,
            "report.html": design_page(self.evidence, self.summary, self.recordings),
            CANDIDATES: "".join(model.to_json() for model in self.candidates),
        }
        write_folder(Path(folder), files, self.summary.as_dict())
        return [Path(folder, name) for name in self.summary.files]

    def __repr__(self) -> str:
        return as_text(design_lines(self.summary))

    def _repr_html_(self) -> str:
        return notebook_view(self.evidence, self.summary)
