"""Reads and changes notes, with their links, history and conflicts."""
