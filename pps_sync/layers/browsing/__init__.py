"""Reads across the kinds of memory, for the page."""
