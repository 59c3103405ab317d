"""Parses and validates the setting `capture_exclude`, a comma-separated list of the project names,
paths and patterns in which agent sessions are not recorded.
"""

import os
import re

from pps_sync.errors import InvalidInput

# Matches one entry. Entries are separated by commas, semicolons or line ends, and also by a space
# if what follows clearly starts a path, such as `~`, `/` or `C:\`.
_ENTRY = re.compile(r"""\s*("[^"]*"|'[^']*'|(?:(?!\s+(?:~|\.{0,2}/|\$|[A-Za-z]:[\\/]))[^,;\n])+)""")
_REFUSALS = {
    r"^!": "cannot be an exception; list only what is to be kept out",
    r"^\^|\$$|\||\w\.[*+]|[{}]": "is no pattern; use * and ?, and commas between entries",
    r"^\[.*['\"]|^\[[^\]]*$": "is not an entry; leave out the brackets",
    r"^(?:~|\$|%\w+%)": "names a user or a variable that is unknown; give the whole path",
    r"^[^/\\]*\s[^/\\]*$": "may be one name or several; put commas between, or quotes around it",
}


def read_entries(setting: str | None) -> list[str]:
    """Split the setting into entries, without their quotes and with `~` and variables expanded."""
    return [_expanded(entry) for entry in _typed(setting or "")]


def checked_entries(setting: str) -> str:
    """Validate the `capture_exclude` setting and return the text to save, with `./` and `../` paths
    made absolute. Raise InvalidInput for an entry that would not work.
    """
    typed = _typed(setting)
    if not typed:
        raise InvalidInput("capture_exclude has no entry; give names, paths or patterns")
    saved = []
    for entry in typed:
        meant = _expanded(entry)
        for shape, reason in () if _is_quoted(entry) else _REFUSALS.items():
            if re.search(shape, meant) and not os.path.isdir(meant):
                raise InvalidInput(f"capture_exclude: {entry!r:.80} {reason}. Nothing was changed")
        # Save a path that starts with `./` or `../` as an absolute one, because the hooks that read
        # the setting run in other directories.
        if re.match(r"\.\.?(?:[/\\]|$)", meant):
            entry = os.path.abspath(meant)
            entry = entry if _typed(entry) == [entry] else f'"{entry}"'
        saved.append(entry)
    return setting if saved == typed else ", ".join(saved)


def _typed(setting: str) -> list[str]:
    return [entry.strip() for entry in _ENTRY.findall(setting) if entry.strip("\"' \t\r")]


def _is_quoted(entry: str) -> bool:
    return entry[0] == entry[-1] and entry[0] in "\"'"


def _expanded(entry: str) -> str:
    bare = entry[1:-1] if _is_quoted(entry) else entry.replace("\\ ", " ")
    return os.path.expanduser(os.path.expandvars(bare))
