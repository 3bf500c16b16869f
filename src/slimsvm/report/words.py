"""What the printed lines share."""

from __future__ import annotations

from collections.abc import Sequence

Line = tuple[str, str]
"""A heading and its text."""


def with_interval(value: float, interval: Sequence[float] | None) -> str:
    """A fraction in per cent, with its 95% interval if it has one."""
    if interval is None:
        return f"{value:.1%}"
    return f"{value:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"
