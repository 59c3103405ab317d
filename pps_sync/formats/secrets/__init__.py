"""Holds the rules that find secrets. Other packages use them through `formats.credentials`."""
