"""Provides the ways to reach an LLM. Each takes a prompt and returns unchecked text."""
