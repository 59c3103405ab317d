"""The texture tools."""
