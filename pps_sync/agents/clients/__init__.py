"""Holds one module for each agent client, which reads its hook calls and transcripts."""
