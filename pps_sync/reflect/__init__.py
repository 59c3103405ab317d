"""Runs reflection: the jobs that make lessons, facts, summaries and crystals (rolling summaries)
from the log.
"""
