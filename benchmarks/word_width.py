"""Accuracy, area and clock rate against the width of a vector's entries, on the iCE40 UP5K.

A design fits candidates at several widths. Those here have one size, and each was fitted at its own
width. Codes have 8 bits in all of them.

python benchmarks/word_width.py DATA_FILE docs/word-width.svg
"""

import sys
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from slimsvm import IntegerModel, Workers
from slimsvm.api.job import DesignJob
from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.designer.request import Request
from slimsvm.designer.selection import Selection, select
from slimsvm.evidence.partition import partition
from slimsvm.model.integer_kernels.exponent import GaussianExponent
from slimsvm.report.drawing import BLUE, RED
from slimsvm.runtime.arrays import Floats
from slimsvm.targets.verilog.measure import measure

LANES = 4
TITLES = "held-out accuracy (%)", "LUTs", "clock rate (MHz)"


def designed(data: str, workers: Workers) -> tuple[Selection, Dataset]:
    """The choice of a default design, and its test rows."""
    request = Request()
    job = DesignJob.prepare(data, request=request, columns=ColumnOptions())
    parts = partition(job.data, job.test, np.random.default_rng(request.seed), may_drop=True)
    return select(parts.training, request, workers), parts.test


def at_each_width(selection: Selection) -> list[IntegerModel]:
    """The candidates of the size that has the most widths, and then is nearest the chosen one's."""
    by_size = defaultdict(dict)
    for candidate in selection.candidates:
        model = candidate.model
        if isinstance(model.kernel, GaussianExponent) and not model.kernel.shares_sharpness:
            size = *model.vectors.shape, len(model.encoder.features), candidate.kind
            by_size[size][model.vector_bits] = model

    def rank(size: tuple) -> tuple[int, int]:
        vectors, dimensions, *_ = size
        return -len(by_size[size]), abs(vectors * dimensions - selection.model.vectors.size)

    by_width = by_size[min(by_size, key=rank)]
    return [by_width[bits] for bits in sorted(by_width)]


def figures(model: IntegerModel, test: Dataset) -> Floats:
    """A figure for each of TITLES. What a core that does not fit lacks is NaN."""
    core = measure(model, LANES)
    accuracy = 100 * np.mean(model.class_indices(test.X) == test.y)
    return np.array([accuracy, core.luts, core.mhz], float)


def drawn(series: list[IntegerModel], chosen: IntegerModel, measured: dict) -> Figure:
    """A plot for each of TITLES. `measured` has the figures of each model."""
    bits = [model.vector_bits for model in series]
    size = f"{len(series[0].vectors)} vectors"
    own = f"the design, of {len(chosen.vectors)}"
    figure = Figure(figsize=(9.6, 2.9), layout="constrained")
    for at, (axes, title) in enumerate(zip(figure.subplots(1, 3), TITLES, strict=True)):
        axes.plot(bits, [measured[model][at] for model in series], "o-", c=BLUE, ms=4, label=size)
        axes.plot(chosen.vector_bits, measured[chosen][at], "*", c=RED, ms=13, label=own)
        axes.set(xlabel="bits in a vector's entry", title=title, xticks=bits)
        if "%" not in title:
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.axes[0].legend(loc="center right")
    return figure


def main() -> None:
    """Design, synthesise, print the figures, and draw them."""
    data, picture = sys.argv[1:]
    workers = Workers()
    selection, test = designed(data, workers)
    series = at_each_width(selection)
    chosen = selection.chosen.model
    models = series if chosen in series else [*series, chosen]
    found = workers.map(lambda model: figures(model, test), models)
    measured = dict(zip(models, found, strict=True))
    print("vectors", "dimensions", "bits", *TITLES, sep="\t")
    for model, values in measured.items():
        mark = ["the design"] if model is chosen else []
        print(*model.vectors.shape, model.vector_bits, *values.round(2), *mark, sep="\t")
    metadata = {"Date": None} if picture.endswith(".svg") else None
    drawn(series, chosen, measured).savefig(picture, metadata=metadata)


if __name__ == "__main__":
    main()
