"""Answers questions about a project from its snapshot and notes."""
