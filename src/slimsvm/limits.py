"""How much input is taken. Each limit is checked before the memory for it is asked for."""

MOST_FEATURES = 20_000
MOST_CLASSES = 256
MOST_ROWS = 20_000_000
MOST_VALUES = 400_000_000
"""Rows times features, in a file that is held whole. `predict` streams, and has neither limit."""
MOST_CELLS = 10_000_000
"""Of a grid, times its splits."""
MOST_AXIS = 10_000
LARGEST_MODEL_FILE = 2**28
MOST_MODEL_VALUES = 20_000_000
"""Vectors times features, where a sparse file could claim more than it holds."""
LARGEST_READING = 1e30
MOST_SHEET_CELLS = 50_000_000
MOST_WINDOW = 65_536
"""In samples."""
MOST_OPEN_WINDOWS = 16
"""The window over the hop. Each open window takes RAM for every feature."""
MOST_CHANNELS = 64
