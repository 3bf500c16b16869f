"""What an integer model answers, beside a bare class."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    """What the C's `model_result_t` holds of each row, but for the flags.

    Parameters
    ----------
    classes : [row] positions in `schema.labels`, or UNKNOWN.
    confidence, novelty : [row] as the model's methods of those names, or 0 where it has none.
    """

    classes: Ints
    confidence: Ints
    novelty: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Decisions(Answers):
    """What a model of recordings answers, window by window.

    Parameters
    ----------
    starts : [decision] the window's first sample.
    rows : [decision, feature] its features, which `of_rows` takes.
    flags : [decision] as `IntegerModel.flags`.
    """

    starts: Ints
    rows: Floats
    flags: Ints
