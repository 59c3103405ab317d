"""Holds the local indices, all of which can be deleted and rebuilt from the folder."""
