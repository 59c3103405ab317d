"""What a project's snapshot and notes say about a question."""
