"""Provides the writers: an LLM, or offline rules, that turn events into facts and summaries.

A writer only returns text, and never touches the memory folder.
"""
