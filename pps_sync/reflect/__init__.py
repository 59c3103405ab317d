"""Runs reflection: the jobs that make lessons, facts, summaries and crystals from the log."""
