"""Moving memories in and out: importers, backup and restore."""
