"""The `pps` command. Its modules parse, call Memory and format; they decide nothing."""

from pps_sync.cli.entry import main

__all__ = ["main"]
