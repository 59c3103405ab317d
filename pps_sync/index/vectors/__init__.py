"""The vector index, and the filling of it."""

RECORD_VECTORS = "records.vectors"
