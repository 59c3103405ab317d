"""Recognises template placeholders: `{{date}}`, Templater's `<% … %>` and `${title}`."""

import re

from pps_sync.formats.lazy_pattern import LazyPattern

_PLACEHOLDER = LazyPattern(
    r"\{\{[^{}]{0,200}\}\}|<%(?:(?!<%|%>).){0,4000}%>|\$\{[^{}]*\}", re.DOTALL
)


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def as_if_filled(header: str) -> str:
    """Replace a header's placeholders with "x", emptying any line that holds nothing else."""
    return re.sub(r"(?m)^[ \t]*\0[ \t\0]*$", "", _PLACEHOLDER.sub("\0", header)).replace("\0", "x")
