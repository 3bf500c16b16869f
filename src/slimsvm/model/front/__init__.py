"""The front end: streaming integer features of a window of samples."""
