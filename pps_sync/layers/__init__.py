"""Reads and writes each kind of memory, with one module for each kind."""
