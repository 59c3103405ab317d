"""Merges conflicting versions of a note. Each version is called a side, as in git. The result
depends only on the texts.
"""
