"""basic-memory, memsearch and mempalace, measured beside pps-sync with the same model."""
