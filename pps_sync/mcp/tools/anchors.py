"""The anchors tools."""
