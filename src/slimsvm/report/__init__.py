"""Results as a summary, as plots, and as one HTML page."""
