"""Runs read-only SQL over the memory, with the tables of the Pattern Persistence System."""

from pps_sync.layers.sql.query import run_query

__all__ = ["run_query"]
