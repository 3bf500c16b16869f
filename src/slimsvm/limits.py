"""How much input is taken. Each limit is checked before the memory for it is asked for."""

MOST_FEATURES = 20_000
MOST_CLASSES = 256
MOST_ROWS = 20_000_000
MOST_VALUES = 400_000_000
"""Rows times features, in a file that is held whole. `predict` streams, and has neither limit."""
MOST_CELLS = 10_000_000
"""Of a grid, times its splits."""
MOST_AXIS = 10_000
MOST_TEST_FOLDS = 100
"""Each is a whole design."""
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
MOST_SAMPLES = MOST_ROWS
MOST_SAMPLE_VALUES = 200_000_000
"""Samples times channels, in all recordings together."""
MOST_FILES = 100_000
"""In the folders and archives of one data set."""
LARGEST_UNPACKED = 2**31
"""In bytes: all members of an archive together, or one WAV file."""
LARGEST_JSON = 2**27
