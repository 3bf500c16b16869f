"""Wall time and peak memory of the commands, as a user runs them.

python benchmarks/commands.py DATA_FOLDER
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed(title, *words, **environment):
    command = [sys.executable, "-m", "slimsvm", *map(str, words)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    _, status, usage = os.wait4(
        subprocess.Popen(command, env=os.environ | environment, **quiet).pid, 0
    )
    assert status == 0, command
    print(
        f"| {title} | {time.perf_counter() - start:.3g} | {usage.ru_maxrss / 1024:,.0f} |",
        flush=True,
    )


def made_up(path, rows, features, classes):
    # Imported late: a child's peak memory starts from this process's.
    import pandas as pd
    from sklearn.datasets import make_classification

    X, y = make_classification(rows, features, n_informative=10, n_classes=classes, random_state=0)
    pd.DataFrame(X.astype("float32")).add_prefix("x").assign(label=y).to_csv(path, index=False)
    return path


def main():
    files = {name: Path(sys.argv[1], f"{name}.csv") for name in ("ionosphere", "letter")}
    print("| Command | Seconds | Peak MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        out, model = ("--out", folder / "out"), folder / "out" / "model.json"
        caches = {"NUMBA_CACHE_DIR": f"{name}/numba", "ZIG_GLOBAL_CACHE_DIR": f"{name}/zig"}
        timed("`--help`", "--help")
        timed(
            "`design` ionosphere, with empty compiler caches",
            "design",
            files["ionosphere"],
            *out,
            **caches,
        )
        timed("`design` ionosphere", "design", files["ionosphere"], *out, "--seed", 1, **caches)
        timed("`measure` that model, Cortex-M0", "measure", model)
        timed("`measure` that model, ATmega328P", "measure", model, "--target", "atmega328p")
        timed("`export` that model", "export", model, "--to", "c", "--out", folder / "c")
        timed(
            "`design` letter (20,000 x 16, 26 classes)", "design", files["letter"], *out, **caches
        )
        timed("`predict` letter", "predict", model, files["letter"])
        timed("`certify` letter", "certify", model, files["letter"])
        study = "--out", folder / "study"
        timed("`study precision` ionosphere", "study", "precision", files["ionosphere"], *study)
        timed("`reproduce precision`", "reproduce", "precision", *study)
        for shape in ((400, 1000, 2), (100_000, 30, 4)):
            title = "`design` made-up data ({:,} x {:,}, {} classes)".format(*shape)
            timed(title, "design", made_up(folder / "made.csv", *shape), *out, **caches)


if __name__ == "__main__":
    main()
