"""Parses a repository's code into a snapshot of its symbols, conventions and structure, for `pps
learn`. It never writes to the repository.
"""
