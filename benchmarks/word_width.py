"""Accuracy, area and clock rate against word width, on the iCE40 UP5K.

One design's real-valued model is rounded to each width, without fitting it again. Codes, vectors,
weights and the Gaussian's table all get that many bits.

python benchmarks/word_width.py DATA_FILE docs/word-width.svg
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import slimsvm
from slimsvm import Workers
from slimsvm.lower.rounding import lower
from slimsvm.model.widths import Widths
from slimsvm.report.drawing import BLUE, RED
from slimsvm.targets.verilog.measure import measure

BITS = 3, 4, 5, 6, 7, 8, 10, 12, 14, 16


def main():
    data, picture = sys.argv[1:]
    result = slimsvm.design(data)

    def figures(model):
        core = measure(model, lanes=1)
        test = result.evidence.test
        return 100 * np.mean(model.class_indices(test.X) == test.y), core.luts, core.mhz

    def at(bits):
        widths = Widths(
            code_bits=bits,
            vector_bits=bits,
            weight_bits=bits,
            matrix_bits=bits,
            gain_bits=16,
            index_bits=min(bits, 6),
            entry_bits=bits,
        )
        return figures(lower(result.model.source, widths, result.evidence.selection.training.X))

    measured = np.array(Workers().map(at, BITS), float)
    own = figures(result.model)
    figure = Figure(figsize=(9.6, 2.9), layout="constrained")
    titles = "held-out accuracy (%)", "LUTs", "clock rate (MHz)"
    for axes, values, title, designed in zip(
        figure.subplots(1, 3), measured.T, titles, own, strict=True
    ):
        axes.plot(BITS, values, "o-", color=BLUE, ms=4, label="all words rounded")
        axes.plot(result.model.vector_bits, designed, "*", color=RED, ms=13, label="as designed")
        axes.set(xlabel="word width (bits)", title=title, xticks=range(4, 17, 2))
        axes.set_ylim(None if "%" in title else 0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.axes[0].legend(loc="lower right")
    figure.savefig(picture, metadata={"Date": None} if picture.endswith(".svg") else None)
    print(result.model, own, *zip(BITS, measured.tolist(), strict=True), sep="\n")


if __name__ == "__main__":
    main()
