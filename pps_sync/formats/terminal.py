"""Removes terminal escape codes from captured text."""

import re

_CODE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor movements
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\a\x1b\x9c\n]*(?:\a|\x1b\\|\x9c)"  # titles and links
    r"|\x1b[ -/]*[0-~]"
    r"|[^\x08\n]\x08"  # overstriking, as in a manual page
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f]"
)


def without_terminal_codes(text: str) -> str:
    """Remove escape sequences and control characters from a text, keeping tabs and line ends."""
    return re.sub("[\v\f]", "\n", _CODE.sub("", text))
