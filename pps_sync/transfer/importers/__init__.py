"""Implements `pps import`, which reads a whole source into temporary storage before it writes
anything to the folder.
"""
