"""Connects agent clients to the memory, with one module for each client's settings."""
