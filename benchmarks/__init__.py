"""Measurements of speed, memory and recall. Run `python -m benchmarks --help`."""
