"""Lessons: what was learned, from whichever source, as one type of record."""
