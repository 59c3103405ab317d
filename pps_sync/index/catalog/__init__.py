"""The SQLite catalog of every record in the folder. The other indices follow it."""
