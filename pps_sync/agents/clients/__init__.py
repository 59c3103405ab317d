"""One module for each agent client: its settings, hook calls and transcripts."""
