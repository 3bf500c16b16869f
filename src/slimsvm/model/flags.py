"""Signs of a failed sensor."""

from enum import IntFlag


class Flag(IntFlag):
    """The bits of `IntegerModel.flags`, and of the C's flags."""

    MISSING = 1
    """A used reading is NaN."""
    SATURATED = 2
    """A used reading is outside the training range, and was clipped."""
    FAR = 4
    """The row is farther from every vector than any training row."""
