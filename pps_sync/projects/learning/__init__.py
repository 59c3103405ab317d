"""Reads a repository into a snapshot. It never writes there."""
