"""Backs up the folder to a single checksummed archive, and restores the folder from such an
archive."""
