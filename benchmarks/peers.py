"""Tuning the peers: scikit-learn's SVC, and the forests and MLPs that emlearn exports."""

import copy
import warnings

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from slimsvm.data.splits import folds, sample

TREES = (1, 2, 3, 5, 8, 12, 20, 32, 50, 100)
LEAVES = (3, 4, 8, 16, 32, 64, 256, 1024, None)
LAYERS = ((2,), (4,), (8,), (16,), (32,), (64,), (128,), (128, 64))


def tuned_svc(train):
    """Scaler, C and gamma by cross-validation on up to 3,000 rows; then fitted to all."""
    random = np.random.default_rng(0)
    features = train.X.shape[1]
    part = sample(train, 3000, random)
    common = {"svc__C": 4.0 ** np.arange(-1, 7)}
    gammas = 4.0 ** np.arange(-3, 3) / features
    grid = [
        {"scale": [StandardScaler()], "svc__gamma": gammas, **common},
        {"scale": [MinMaxScaler((-1, 1))], "svc__gamma": 8 * gammas, **common},
    ]
    pipeline = Pipeline([("scale", None), ("svc", SVC())])
    cv = folds(part, 5 if len(part) < 2000 else 3, 1, random)
    best = GridSearchCV(pipeline, grid, cv=cv, refit=False).fit(part.X, part.y).best_params_
    return pipeline.set_params(**best).fit(train.X, train.y)


def forests(train, test):
    """Yields (settings, test accuracy, nodes, model). Trees vote, as they do in emlearn."""
    for kind in (RandomForestClassifier, ExtraTreesClassifier):
        for leaves in LEAVES:
            # A lone tree does best when it sees all rows and features.
            lone = kind(
                1, max_leaf_nodes=leaves, max_features=None, bootstrap=False, random_state=0
            )
            many = kind(max(TREES), max_leaf_nodes=leaves, random_state=0)
            for forest, sizes in ((lone, TREES[:1]), (many, TREES[1:])):
                trees = forest.fit(train.X, train.y).estimators_
                ballots = np.array([tree.predict(test.X) for tree in trees], int)
                for size in sizes:
                    votes = np.eye(train.classes, dtype=np.int8)[ballots[:size]].sum(axis=0)
                    part = copy.copy(forest)
                    part.estimators_ = trees[:size]
                    part.n_estimators = size
                    nodes = sum(tree.tree_.node_count // 2 for tree in trees[:size])
                    accuracy = np.mean(votes.argmax(axis=1) == test.y)
                    yield (kind.__name__, leaves, size), accuracy, nodes, part


def networks(train, test):
    """Yields (settings, test accuracy, parameters, model)."""
    small = len(train) < 1500
    for layers in LAYERS:
        for alpha in (0.01, 0.3, 3.0) if small else (1e-4, 0.03):
            options = {"solver": "lbfgs", "max_iter": 200}
            if not small:
                options = {"learning_rate_init": 0.005, "max_iter": 800_000 // len(train)}
            network = MLPClassifier(layers, alpha=alpha, random_state=0, **options)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = make_pipeline(StandardScaler(), network).fit(train.X, train.y)
            size = sum(array.size for array in network.coefs_ + network.intercepts_)
            yield (layers, alpha), model.score(test.X, test.y), size, model


def by_size(family, splits):
    """(mean test accuracy, a model for each split) for each setting, the smallest first."""
    runs = {}
    for train, test in splits:
        for settings, *result in family(train, test):
            runs.setdefault(settings, []).append(result)
    ordered = sorted(runs.values(), key=lambda results: sum(size for _, size, _ in results))
    return [(np.mean([r[0] for r in results]), [r[2] for r in results]) for results in ordered]


def improving(family, splits):
    """Only the settings that are more accurate than every smaller one."""
    front = []
    for accuracy, models in by_size(family, splits):
        if not front or accuracy > front[-1][0]:
            front.append((accuracy, models))
    return front
