"""Time and peak memory of the commands on the watch recordings, and on ten times their samples.

python benchmarks/recordings_speed.py DATA
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import SLIMSVM, figure, timed

CHANNELS = ["ax", "ay", "az", "wx", "wy", "wz"]


def enlarge(source, target, times):
    """Each subject many times over, with new names, gains and noise, so that none is a copy."""
    import numpy as np
    import pandas as pd

    table = pd.read_csv(source)
    random = np.random.default_rng(0)
    copies = []
    for number in range(times):
        copy = table.copy()
        samples = table[CHANNELS] * random.uniform(0.7, 0.95, len(CHANNELS))
        copy[CHANNELS] = (samples + random.normal(0, 20, samples.shape)).round().astype(int)
        for column in ("subject", "recording"):
            copy[column] = table[column].astype(str) + f"_{number}"
        copies.append(copy)
    pd.concat(copies).to_csv(target, index=False)


def show(title, *words):
    seconds, peak, _ = timed(*SLIMSVM, *words)
    print(f"| {title} | {figure(seconds)} | {peak:,.0f} |", flush=True)


def main(folder):
    watch = next(Path(sys.argv[1]).glob("watch.csv*"))
    large, model = folder / "large.csv", folder / "out" / "model.json"
    with ProcessPoolExecutor(1) as child:  # This process must stay small: see `timed`.
        child.submit(enlarge, watch, large, 10).result()
    print("| Command | Seconds | Peak MB |\n|---|--:|--:|")
    show("`design --window auto`", "design", watch, "--window", "auto", "--out", folder / "auto")
    show("`design --window 128`", "design", watch, "--window", "128", "--out", model.parent)
    show(
        "The same, ten times the samples", "design", large, "--window", "128", "--out", folder / "x"
    )
    show("`predict`, ten times the samples", "predict", model, large)
    show("`measure` for the ATmega328P", "measure", model, "--target", "atmega328p")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
