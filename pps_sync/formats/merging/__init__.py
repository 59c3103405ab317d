"""Merges conflicting versions of a note, called sides. Results depend on content alone."""
