"""The part of wide.py that runs in a child: making an input, or timing one Python function."""

import contextlib
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import slimsvm

SVC_ROWS = 5000
CHECKED_ROWS = 20_000


def fitted_svc(X, y):
    """The peer, which is also the model that is imported."""
    return make_pipeline(StandardScaler(), SVC(C=10)).fit(X[:SVC_ROWS], y[:SVC_ROWS])


def make(folder, rows, features, classes, kind=""):
    """data.csv, and scikit-learn's SVC for it as svc.json and as a LIBSVM model."""
    options = {"imbalanced": {"weights": [0.99], "flip_y": 0}, "overlapping": {"flip_y": 0.5}}
    rows = int(rows)
    features = int(features)
    classes = int(classes)
    X, y = make_classification(
        rows,
        features,
        n_informative=min(features - 2, 10),
        n_classes=classes,
        random_state=0,
        **options.get(kind, {}),
    )
    X *= np.geomspace(0.1, 100, features)
    pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y).to_csv(
        folder / "data.csv", index=False
    )
    pipeline = fitted_svc(X, y)
    slimsvm.from_sklearn(pipeline).save(folder / "svc.json")
    svc = pipeline[-1]
    head = f"svm_type c_svc\nkernel_type rbf\ngamma {svc._gamma}\nnr_class {classes}\n"
    lists = {"rho": -svc._intercept_, "label": svc.classes_, "nr_sv": svc.n_support_}
    lines = [f"{head}total_sv {len(svc.support_)}"]
    lines += [" ".join(map(str, [key, *values])) for key, values in lists.items()] + ["SV"]
    for weights, vector in zip(svc._dual_coef_.T, svc.support_vectors_, strict=True):
        lines.append(
            " ".join([*map(str, weights), *(f"{j}:{v:.8g}" for j, v in enumerate(vector, 1))])
        )
    (folder / "svc.libsvm").write_text("\n".join(lines))


def calls(folder):
    """By name: slimsvm's call, and a peer's or None. The design's model must be in out/."""
    data = slimsvm.read_dataset(folder / "data.csv")
    X = data.X
    y = data.y
    some = data.X[:CHECKED_ROWS]
    svc = fitted_svc(X, y)
    designed = slimsvm.load(folder / "out/model.json")
    model = slimsvm.from_sklearn(svc)
    half = slimsvm.FloatFormat(11)
    few = svc[0].transform(X[:1500]), y[:1500]
    split = [np.split(np.arange(len(few[1])), [len(few[1]) * 2 // 3])]
    grid = {"C": np.logspace(-1, 3, 9), "gamma": np.logspace(-2, 1, 7) / X.shape[1]}
    peer_search = GridSearchCV(SVC(), grid, cv=split, n_jobs=-1, refit=False)
    return {
        "read_dataset": (
            lambda: slimsvm.read_dataset(folder / "data.csv"),
            lambda: pd.read_csv(folder / "data.csv"),
        ),
        "search_grid": (
            lambda: slimsvm.search_grid(*few, split, **grid),
            lambda: peer_search.fit(*few),
        ),
        "from_sklearn": (lambda: slimsvm.from_sklearn(svc), None),
        "from_libsvm": (lambda: slimsvm.from_libsvm(folder / "svc.libsvm"), None),
        "KernelModel.save": (lambda: model.save(folder / "copy.json"), None),
        "load": (lambda: slimsvm.load(folder / "svc.json"), None),
        "to_integer": (lambda: slimsvm.to_integer(model, some), None),
        "export": (lambda: slimsvm.export(model, folder / "c"), None),
        "KernelModel.predict": (lambda: model.predict(some), lambda: svc.predict(some)),
        "KernelModel.scores": (lambda: model.scores(some), lambda: svc.decision_function(some)),
        "IntegerModel.predict": (lambda: designed.predict(some), lambda: svc.predict(some)),
        "simulate": (lambda: slimsvm.simulate(model, some, half), None),
        "error_bound": (lambda: slimsvm.error_bound(model, some, half), None),
        "SlimSVC.fit": (lambda: slimsvm.SlimSVC().fit(X, y), None),
        "study_robustness": (lambda: slimsvm.study_robustness(designed, data), None),
        "study_landscape": (lambda: slimsvm.study_landscape(data), None),
        "study_noise": (lambda: slimsvm.study_noise(data), None),
        "study_scarcity": (lambda: slimsvm.study_scarcity(data), None),
    }


def seconds(call):
    """Of a later call, unless the first takes long: the first also loads compiled loops."""
    times = []
    while sum(times) < 2 and len(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    name, folder, *shape = sys.argv[1:]
    if name == "make":
        make(Path(folder), *shape)
        return
    own, peer = calls(Path(folder))[name]
    took = seconds(own)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    with contextlib.redirect_stdout(sys.stderr):
        ratio = seconds(peer) / took if peer else 0
    print(took, peak, ratio)


if __name__ == "__main__":
    main()
