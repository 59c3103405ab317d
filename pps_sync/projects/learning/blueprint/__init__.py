"""Works out a repository's stack, entry points, key directories and features."""
