"""The summaries tools."""
