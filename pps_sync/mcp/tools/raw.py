"""The raw tools."""
