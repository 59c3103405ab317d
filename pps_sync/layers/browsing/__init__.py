"""Reads across the kinds of memory, for the local web page."""
