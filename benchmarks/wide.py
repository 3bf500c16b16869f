"""Time and peak memory of every subcommand and public function, on made-up inputs of many shapes.

python benchmarks/wide.py [starts | scale | SHAPE ...]
"""

import resource
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from timing import SLIMSVM, figure, timed

FUNCTIONS = sys.executable, Path(__file__).with_name("functions.py")
SHAPES = {
    "small": (300, 8, 3),
    "wide": (400, 1000, 2),
    "tall": (100_000, 12, 4),
    "classes": (4000, 16, 40),
    "imbalanced": (20_000, 10, 2),
    "overlapping": (4000, 6, 2),
}
COMMANDS = {
    "design": "design data.csv --out out",
    "design --from": "design data.csv --from svc.json --out from",
    "predict": "predict out/model.json data.csv",
    "export --to c": "export out/model.json --to c --out c",
    "export --to c, of the SVC": "export svc.json --to c --out c",
    "export --to verilog": "export out/model.json --to verilog --out v",
    "measure": "measure out/model.json",
    "measure --target ice40-up5k": "measure out/model.json --target ice40-up5k",
    "certify": "certify out/model.json data.csv",
    **{
        f"study {kind}": f"study {kind} data.csv --out study"
        for kind in ("landscape", "noise", "scarcity", "precision", "perturbation")
    },
    "study noise --model": "study noise data.csv --model out/model.json --out study",
}
PYTHON = ["read_dataset", "search_grid", "from_sklearn", "from_libsvm", "KernelModel.save", "load"]
PYTHON += ["to_integer", "export", "simulate", "error_bound"]
PYTHON += ["KernelModel.predict", "KernelModel.scores", "IntegerModel.predict"]
COMMAND_BODIES = [
    "SlimSVC.fit",
    "study_robustness",
    "study_landscape",
    "study_noise",
    "study_scarcity",
]
"""These are what the commands run, so they are timed on the small input alone."""


def run(folder, words, **options):
    """Time a command, with the files that it names taken from the folder."""
    paths = ("data.csv", "svc.json", "out", "out/model.json", "from", "c", "v", "study")
    words = words.split()
    placed = [
        folder / w if w in paths and words[at - 1] != "--to" and at else w
        for at, w in enumerate(words)
    ]
    return timed(*SLIMSVM, *placed, **options)


def cell(seconds, peak, ratio=0.0):
    return f"{figure(seconds)} s, {peak:,.0f}" + (f", {figure(ratio)}x" if ratio else "")


def of_shape(folder, shape):
    """One column of the large table, by the title of its row."""
    timed(*FUNCTIONS, "make", folder, *SHAPES[shape], shape)
    column = {}
    for title, words in COMMANDS.items():
        column[title] = cell(*run(folder, words)[:2])
        print(shape, title, column[title], file=sys.stderr, flush=True)
    names = PYTHON + COMMAND_BODIES if shape == "small" else PYTHON
    for name in names:
        _, _, printed = timed(*FUNCTIONS, name, folder)
        column[f"slimsvm.{name}"] = cell(*map(float, printed.split()))
        print(shape, name, column[f"slimsvm.{name}"], file=sys.stderr, flush=True)
    return column


def show(title, seconds, peak, *_):
    print(f"| {title} | {figure(seconds)} | {peak:,.0f} |", flush=True)


def starts(folder):
    """A copy of the package has no compiled loops. A file in the place of each cache folder stands
    in for a read-only installation, since permissions do not bind the superuser."""
    site = folder / "site"
    home = folder / "home"
    package = Path(find_spec("slimsvm").origin).parent
    shutil.copytree(package, site / "slimsvm", ignore=shutil.ignore_patterns("__pycache__"))
    for module in site.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    fresh = {"PYTHONPATH": str(site), "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    design = "design example:ionosphere --out out"
    show("`--help`", *run(folder, "--help"))
    show("`design example:ionosphere`", *run(folder, design))
    show("The same, first run of a read-only installation", *run(folder, design, **fresh))
    show("The same, second run", *run(folder, design, **fresh))
    show("`measure` for the ATmega328P", *run(folder, "measure out/model.json --target atmega328p"))
    for paper in ("precision", "uncertainty"):
        show(f"`reproduce {paper}`", *run(folder, f"reproduce {paper} --out study"))
        shutil.rmtree(folder / "study")
    capped = {"status": 2, "limit": lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))}
    for title, text in (
        ("an index of 2^31", "1 2147483648:1\n"),
        ("an endless header", "x," * 5_000_000),
    ):
        (folder / "data.csv").write_text(text)
        show(
            f"Refusing {title}, under a 2 GB cap",
            *run(folder, "design data.csv --out out", **capped),
        )


def scale(folder):
    for rows in (100_000, 1_000_000):
        timed(*FUNCTIONS, "make", folder, rows, 30, 4)
        show(f"`design`, {rows:,} x 30", *run(folder, COMMANDS["design"]))
    show("`predict`, 1,000,000 x 30", *run(folder, COMMANDS["predict"]))
    parse = f"import pandas; pandas.read_csv({str(folder / 'data.csv')!r})"
    show("`pandas.read_csv` of the same", *timed(sys.executable, "-c", parse))


def main():
    columns = {}
    for part in sys.argv[1:] or ["starts", "scale", *SHAPES]:
        with tempfile.TemporaryDirectory() as folder:
            if part in SHAPES:
                columns[part] = of_shape(Path(folder), part)
            else:
                print("| Command | Seconds | Peak MB |\n|---|--:|--:|")
                {"starts": starts, "scale": scale}[part](Path(folder))
    if columns:
        print(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for title in max(columns.values(), key=len):
            print(f"| `{title}` | {' | '.join(c.get(title, '') for c in columns.values())} |")


if __name__ == "__main__":
    main()
