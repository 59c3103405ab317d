"""A repository's stack, entry points, key directories and features."""
