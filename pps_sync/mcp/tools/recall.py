"""The recall tools."""
