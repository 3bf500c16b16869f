"""The public verbs, and the files that they write."""
