"""Compares two texts as a unified diff."""

import difflib


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    a, b = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    return "\n".join(difflib.unified_diff(a, b, old_name, new_name, lineterm=""))
