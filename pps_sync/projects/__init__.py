"""Implements project memory: what is known of a codebase, kept in projects/<name>/."""
