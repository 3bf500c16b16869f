"""Everything that sees test rows: accuracy, the C's check, bits and noise."""
