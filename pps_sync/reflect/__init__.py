"""The jobs that tend a memory: distil, summarise and crystallise."""
