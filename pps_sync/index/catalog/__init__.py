"""Keeps an SQLite catalog of every record in the folder. The other indices are built from it."""
