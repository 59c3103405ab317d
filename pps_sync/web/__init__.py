"""Implements `pps ui`: a guarded local server, and the static files of its page."""
