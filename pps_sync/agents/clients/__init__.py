"""Holds one module for each agent client, covering its settings, hook calls and transcripts."""
