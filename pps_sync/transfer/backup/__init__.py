"""Writes the folder to one checksummed archive, and restores it from one."""
