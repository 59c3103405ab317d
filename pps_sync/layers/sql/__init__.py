"""Runs read-only SQL over the memory, with the tables of pps-sync's predecessors."""

from pps_sync.layers.sql.query import run_query

__all__ = ["run_query"]
