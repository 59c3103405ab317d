"""Keeps the texture: the relations between names, as one graph for each namespace."""
