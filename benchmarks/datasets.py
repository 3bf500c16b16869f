"""The data sets of a folder, and the splits that every tool is given."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from slimsvm.data.dependence import examined
from slimsvm.data.read.labelled import read_dataset
from slimsvm.data.splits import hold_out


def data_files(folder):
    """NAME.csv or NAME.csv.gz by name. NAME-groups.csv is the group column of NAME."""
    files = {path.name.split(".")[0]: path for path in sorted(Path(folder).glob("*.csv*"))}
    return {name: path for name, path in files.items() if not name.endswith("-groups")}


def load(folder, name):
    """A set of the folder, with its groups if it has a file of them."""
    data = read_dataset(data_files(folder)[name])
    groups = Path(folder, f"{name}-groups.csv")
    if groups.exists():
        numbers = pd.read_csv(groups).iloc[:, 0].factorize()[0]
        data = replace(data, groups=numbers, group_column="group", timeline=None)
    # Blocks of time allow one split only, and the peers are compared over five.
    return examined(data, independent=True)


def splits(data):
    """(training, test) pairs: five for a set under 1,000 rows, else one."""
    seeds = range(5 if len(data) < 1000 else 1)
    return [tuple(map(data.take, hold_out(data, np.random.default_rng(seed)))) for seed in seeds]
