"""The features of a pool that describe any signal, for a model that has no labels to pick by."""

from __future__ import annotations

import numpy as np

from slimsvm.model.front.signals import Channel
from slimsvm.runtime.arrays import Floats, Ints
from slimsvm.signals.windows import Windowing

FINEST_STRETCH = 8
"""A course over time is followed in stretches of this part of the window."""
COMMON_SHARE = 0.1
"""Of the variance along a window, that all windows must have in common."""


def general_features(windowing: Windowing, X: Floats) -> Ints:
    """The spectrum of each channel; and its course over time, if the windows share one.

    X [window, feature] holds the pool's values on training windows.
    """
    features, window = windowing.front_end.features, windowing.front_end.window
    chosen = [features.index(feature) for feature in windowing.spectrum]
    lengths = np.array([feature.end - feature.begin for feature in features])
    courses: dict[Channel, list[int]] = {}
    for at, feature in enumerate(features):
        is_stretch = window // FINEST_STRETCH <= lengths[at] <= -(-window // FINEST_STRETCH)
        if isinstance(feature.signal, Channel) and is_stretch and at not in chosen:
            courses.setdefault(feature.signal, []).append(at)
    for own in courses.values():
        if _share_a_course(X[:, own] / lengths[own]):
            chosen += own
    return np.sort(chosen)


def _share_a_course(levels: Floats) -> bool:
    """Whether `levels` [window, stretch] differ more by stretch than those of a vibration would.

    Without a common course, the mean over n windows varies about 1 / n as much as each does.
    """
    courses = levels - levels.mean(axis=1, keepdims=True)
    return bool(courses.mean(axis=0).var() > COMMON_SHARE * courses.var())
