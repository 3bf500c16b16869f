"""Number formats, operation-by-operation simulation, and proven error bounds."""
