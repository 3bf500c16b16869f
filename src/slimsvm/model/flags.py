"""Signs of a failed sensor."""

from enum import IntFlag


class Flag(IntFlag):
    """The bits of `IntegerModel.flags`, and of the C's flags."""

    MISSING = 1
    """A used reading, or a sample in the window, is NaN."""
    SATURATED = 2
    """A used reading is outside the training range, and was clipped. For a model of recordings,
    a sample in the window is at the end of its channel's range."""
    FAR = 4
    """The row is farther from every vector than any training row."""
    STUCK = 8
    """A used channel stood still for a whole window, as it never did in training."""
