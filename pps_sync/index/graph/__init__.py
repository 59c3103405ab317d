"""The graphs built in memory: links between notes, and relations between names."""
