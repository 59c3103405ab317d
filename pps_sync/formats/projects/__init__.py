"""The files in projects/<name>/."""
