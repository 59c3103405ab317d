"""Reads Logseq's `key:: value` properties and the page names encoded in its file names."""

import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from pps_sync.formats.passages import Block

_PROPERTY = re.compile(r"[ \t]*(?:- )?([^\W\d][\w.-]{0,80})::(?:[^\S\n](.*))?(?:\n|\Z)")
_TAGS = re.compile(r"^[ \t]*(?:- )?tags::[^\S\n](.+)|(?<!\S)#\[\[([^\[\]\n]+)\]\]", re.I | re.M)
_ITEM = re.compile(r"#?\[\[([^\[\]]+)\]\]|#([^\s,#]+)|([^,，\s][^,，]*)")
_LISTS = ("alias", "aliases", "tags")


def page_properties(body: str) -> dict[str, Any]:
    """Return the `key:: value` properties at the top of a Logseq page."""
    found: dict[str, Any] = {}
    at = len(body) - len(body.lstrip("\n"))
    while (line := _PROPERTY.match(body, at)) and not (found and line[0].startswith("- ")):
        key, value, at = line[1].lower(), (line[2] or "").strip(), line.end()
        found[key] = _items(value) if key in _LISTS else value
    return found


def tags_in(body: str, blocks: list[Block]) -> list[str]:
    """Return the tags from every `tags::` property and `#[[tag of several words]]` in a body."""
    if "::" not in body and "#[[" not in body:
        return []
    prose = (body[block.start : block.end] for block in blocks if block.kind != "code")
    found = (pair for text in prose for pair in _TAGS.findall(re.sub(r"`[^`\n]*`", "", text)))
    return [tag for listed, one in found for tag in (_items(listed) if listed else [one])]


def page_name(path: str) -> str | None:
    """Decode a page name that Logseq escaped in a file name: `a___b%3F.md` gives `a/b?`.

    Return None if nothing is escaped, or if the file is not under a `pages` folder.
    """
    if "/pages/" not in f"/{path}":
        return None
    stem = PurePosixPath(path).stem
    name = unquote(stem.replace("___", "/"))
    return name if name != stem else None


def _items(value: str) -> list[str]:
    return ["".join(groups).strip() for groups in _ITEM.findall(value)]
