"""Connects the memory to agent clients: capture, recall and set-up."""
