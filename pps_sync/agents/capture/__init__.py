"""Turns a client's transcripts and hook calls into events."""
