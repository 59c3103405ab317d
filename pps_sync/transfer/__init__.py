"""Moves memories in and out of the folder, by import, backup and restore."""
