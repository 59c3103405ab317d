"""The knowledge tools."""
