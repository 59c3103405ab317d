"""What a note's template has in place of values: `{{date}}`, Templater's `<% … %>`, `${title}`."""

import re

_PLACEHOLDER = re.compile(
    r"\{\{[^{}]{0,200}\}\}|<%(?:(?!<%|%>).){0,4000}%>|\$\{[^{}]*\}", re.DOTALL
)


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def as_if_filled(header: str) -> str:
    """A template's header with a word for each placeholder. One that fills a line is left out."""
    return re.sub(r"(?m)^[ \t]*\0[ \t\0]*$", "", _PLACEHOLDER.sub("\0", header)).replace("\0", "x")
