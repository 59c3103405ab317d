"""The vector index, and the filling of it."""
