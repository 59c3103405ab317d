"""Reads other programs' files, in little memory and without changing them."""
