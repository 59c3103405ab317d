"""Merging the versions of a note. Results depend on content alone."""
