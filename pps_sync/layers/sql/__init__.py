"""Runs read-only SQL over the memory, with the tables that the Pattern Persistence System (a
predecessor) had.
"""

from pps_sync.layers.sql.query import run_query

__all__ = ["run_query"]
