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


def some(names: Sequence[object], most: int = 8) -> str:
    """With commas, and if they are over `most`, only the first few and the last."""
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return ", ".join(map(str, shown))


def counted(count: int, thing: str) -> str:
    """Such as "1 vector" or "1,200 vectors"."""
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def under(heading: str, texts: Sequence[str]) -> list[Line]:
    """A line for each text, of which the first has the heading."""
    return [(" " if number else heading, text) for number, text in enumerate(texts)]
