"""Purges text for good, by dropping records by id and redacting their words from Markdown."""
