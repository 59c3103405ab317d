"""A purge has two operations: it drops records by id, and redacts their words from Markdown."""
