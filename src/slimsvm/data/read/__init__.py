"""Files to rows: formats, the table in them, and the roles of its columns."""
