"""Copies the memory files that clients keep for themselves into the folder, as lessons."""
