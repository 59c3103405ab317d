"""Implements lock files in the folder, which keep devices from doing one job twice."""
