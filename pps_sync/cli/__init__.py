"""Implements the `pps` command. Its modules parse arguments, call Memory and print the result."""

from pps_sync.cli.entry import main

__all__ = ["main"]
