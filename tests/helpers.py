"""Made-up data and models that several test files use."""

import csv
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from slimsvm.data.dataset import Dataset
from slimsvm.data.schema import Schema, numbered_features
from slimsvm.lower.rounding import lower, with_far_distance
from slimsvm.model.decision import DecisionRule, RuleKind
from slimsvm.model.input_map import InputMap, compress
from slimsvm.model.kernel import Kernel, KernelKind
from slimsvm.model.kernel_model import KernelModel


def require(*programs):
    """Skip the test if a system compiler is missing. CI installs them all, and may skip nothing."""
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("SLIMSVM_NO_SKIPS") else pytest.skip)(f"needs {missing[0]}")


def require_tools_for(chip):
    require(*(["avr-gcc", "simavr"] if chip == "atmega328p" else []))


def run_cli(*words, **options):
    command = [sys.executable, "-m", "slimsvm", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def blobs(rows, features=4, classes=2, apart=1.5, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    centres = random.normal(size=(classes, features)) * apart
    return centres[y] + random.normal(size=(rows, features)), y


def dataset(X, y, groups=None):
    schema = Schema(numbered_features(X.shape[1]), tuple(range(y.max() + 1)))
    return Dataset(schema, np.asarray(X, float), y, np.ones(len(y)), groups)


def write_csv(path, header, *columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerows(([header] if header else []) + list(zip(*columns, strict=True)))
    return path


def summing_rule(classes):
    """The rule for so many `classes` where every vector adds to every score."""
    return DecisionRule(RuleKind.SIGN if classes == 2 else RuleKind.LARGEST, classes)


def random_model(
    widths, classes=2, votes=False, features=7, rank=0, knees=False, vectors=9, seed=0, schema=None
):
    """An integer model with random tables, and rows on scales from 1e-6 to 1e6."""
    random = np.random.default_rng(seed)
    units = 10.0 ** random.uniform(-6, 6, features)
    X = (random.normal(size=(60, features)) + random.normal(size=features) * 5) * units
    used = np.sort(random.choice(features, max(1, features - 2), replace=False))
    knee = (
        2.0 ** np.round(np.log2(units[used])) * (random.random(len(used)) < 0.7) if knees else None
    )
    seen = compress(X[:, used], knee) if knees else X[:, used]
    input_map = InputMap(
        used,
        seen.mean(axis=0),
        1 / seen.std(axis=0),
        knee,
        random.uniform(1.5, 3, len(used)) if seed % 2 else None,
        random.normal(size=(rank, len(used))) / np.sqrt(len(used)) if rank else None,
    )
    rule = summing_rule(classes)
    if votes and classes > 2:
        owners = np.bincount(random.integers(classes, size=vectors), minlength=classes)
        rule = DecisionRule(RuleKind.VOTES, classes, owners)
    model = KernelModel(
        schema or Schema(numbered_features(features), tuple(range(classes))),
        input_map,
        Kernel(KernelKind.GAUSSIAN, 0.7 / input_map.dimensions),
        input_map(X[random.integers(len(X), size=vectors)]),
        random.normal(size=(vectors, rule.weights_per_vector)),
        random.normal(size=rule.score_count) * 0.2,
        rule,
    )
    return with_far_distance(lower(model, widths, X), X), X


def random_design(
    random, counts=(2, 3), features=5, bits=4, rank=0, shared=False, biased=False, spread=1.0
):
    """The real-valued form of a shrunken design, with `counts` vectors in each class.

    Its readings are standard normal, and `to_integer` lowers it. With `shared`, all vectors have
    one sharpness. A large `spread` of heights needs offsets of two bytes.
    """
    count, half = sum(counts), 2 ** (bits - 1)
    levels = random.integers(-half, half, (count, rank or features))
    levels[0, 0] = half - 1
    vectors = levels * 2 / half
    sharpness = np.ones(count) if shared else random.uniform(0.9, 1.1, count)
    at_centre = random.uniform(0, spread, count)
    heights = at_centre + sharpness * (vectors**2).sum(axis=1)
    limit = 127 / 64
    input_map = InputMap(
        features=np.arange(features),
        centre=random.normal(0, 0.3, features),
        scale=random.uniform(0.5, 1.2, features),
        limit=np.full(features, limit),
        matrix=random.normal(0, features**-0.5, (rank, features)) if rank else None,
        matrix_limit=limit if rank else None,
    )
    rule = DecisionRule(RuleKind.STRONGEST, len(counts), np.array(counts))
    schema = dataset(np.zeros((len(counts), features)), np.arange(len(counts))).schema
    bias = random.normal(0, 0.5, rule.score_count) * biased
    weights = np.column_stack([-sharpness, heights])
    return KernelModel(schema, input_map, Kernel(KernelKind.DISTANCE), vectors, weights, bias, rule)


def with_bias(model, bias):
    return replace(model, head=replace(model.head, bias=bias))


def herd(animals, rows_each, spread=3.0, seed=0):
    """Readings that tell the animal, labels that are the animal's by lot, and the animals."""
    random, animal = np.random.default_rng(seed), np.repeat(np.arange(animals), rows_each)
    X = random.normal(size=(animals, 3))[animal] * spread
    X += random.normal(size=X.shape) * 0.25
    return X.round(3), random.permutation(np.arange(animals) % 2)[animal], animal
