"""Implements `pps import`, which stages a whole source before it writes to the folder."""
