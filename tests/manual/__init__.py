"""Keeps the manual true to the code."""
