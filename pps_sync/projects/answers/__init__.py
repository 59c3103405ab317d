"""Answers questions about a project from its notes and its code snapshot (the stored result of `pps
learn`).
"""
