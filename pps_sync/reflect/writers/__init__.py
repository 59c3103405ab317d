"""Turns text into facts, summaries and crystals. No writer touches the folder."""
