"""Implements the vector index, and the embedding of records into it."""

RECORD_VECTORS = "records.vectors"
