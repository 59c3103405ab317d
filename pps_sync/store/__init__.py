"""Reads and writes events and documents by kind, and searches. Higher layers use no other way."""
