"""Tuning the peers: scikit-learn's SVC, and the sizes of the rivals that are worth building."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from slimsvm.data.splits import folds, sample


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
