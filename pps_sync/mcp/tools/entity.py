"""The entity tools."""
