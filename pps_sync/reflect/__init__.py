"""Runs reflection: the jobs that make lessons, facts and summaries from the log."""
