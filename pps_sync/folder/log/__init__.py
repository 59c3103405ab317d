"""Appending events to this device's log files."""
