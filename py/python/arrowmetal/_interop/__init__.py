"""Other libraries' tables, columns, scalars and types as Arrow data, and the import cache."""
