"""The crystals tools."""
