"""Repairs the log after sync accidents, and forgets and purges records."""
