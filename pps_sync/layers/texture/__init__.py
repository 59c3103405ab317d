"""Keeps a knowledge graph (the "texture") of relations between names, one for each namespace."""
