"""The features of a pool that describe any signal, for a model that has no labels to pick by."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.front.signals import Channel, in_order
from slimsvm.runtime.arrays import Floats, Ints

FINEST_STRETCH = 8
"""A course over time is followed in stretches of at least this part of the window."""
COMMON_SHARE = 0.1
"""Of the variance along a window, that all windows must have in common."""


def first_channels(features: Sequence[Feature]) -> Ints:
    """[feature] the first channel that each reads."""
    return np.array(
        [
            min(signal.index for signal in in_order([each.signal]) if isinstance(signal, Channel))
            for each in features
        ]
    )


def general_features(front_end: FrontEnd, X: Floats) -> Ints:
    """Each channel's level and the sizes of its bands; and its course, if the windows share one.

    X [window, feature] holds the pool's values on training windows.
    """
    window = front_end.window
    chosen: list[int] = []
    courses: dict[Channel, list[int]] = {}
    for at, feature in enumerate(front_end.features):
        if feature.statistic is not Statistic.SUM:
            continue
        length = feature.end - feature.begin
        signal = feature.signal
        if length == window and (feature.logarithmic or isinstance(signal, Channel)):
            chosen.append(at)
        elif isinstance(signal, Channel) and length >= window // FINEST_STRETCH:
            courses.setdefault(signal, []).append(at)
    for own in courses.values():
        lengths = [front_end.features[at].end - front_end.features[at].begin for at in own]
        if _share_a_course(X[:, own] / lengths):
            chosen += own
    return np.sort(chosen)


def _share_a_course(levels: Floats) -> bool:
    """Whether `levels` [window, stretch] differ more by stretch than those of a vibration would.

    Without a common course, the mean over n windows varies about 1 / n as much as each does.
    """
    courses = levels - levels.mean(axis=1, keepdims=True)
    return bool(courses.mean(axis=0).var() > COMMON_SHARE * courses.var())
