"""Reads and writes the files in projects/<name>/."""
