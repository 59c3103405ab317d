"""Builds the in-memory graphs: links between notes, and relations between names."""
