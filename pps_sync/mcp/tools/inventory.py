"""The inventory tools."""
