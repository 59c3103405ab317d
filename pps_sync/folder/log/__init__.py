"""Appends events to this device's log files."""
