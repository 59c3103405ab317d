"""Texture: relations between names, as one graph for each namespace."""
