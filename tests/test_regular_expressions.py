"""The source's regular expressions match alike on every Python that the package supports."""

import re
from pathlib import Path

import pps_sync

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_group_has_a_possessive_quantifier():
    """Before Python 3.11.5, `(?:x)*+` can match wrongly. Write `(?>(?:x)*)`, which is the same."""
    assert POSSESSIVE_GROUP.search("(?:x)*+") and not POSSESSIVE_GROUP.search("(?>(?:x)*)")
    found = [
        f"{path.name}:{number}"
        for path in Path(pps_sync.__file__).parent.rglob("*.py")
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if POSSESSIVE_GROUP.search(line)
    ]
    assert found == []
