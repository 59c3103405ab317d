"""Logseq's properties, `key:: value`, and how it names a page's file."""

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
    """The properties that open a page."""
    found: dict[str, Any] = {}
    at = len(body) - len(body.lstrip("\n"))
    while (line := _PROPERTY.match(body, at)) and not (found and line[0].startswith("- ")):
        key, value, at = line[1].lower(), (line[2] or "").strip(), line.end()
        found[key] = _items(value) if key in _LISTS else value
    return found


def tags_in(body: str, blocks: list[Block]) -> list[str]:
    """Those of any block's `tags::`, and each `#[[tag of several words]]`."""
    if "::" not in body and "#[[" not in body:
        return []
    prose = (body[block.start : block.end] for block in blocks if block.kind != "code")
    found = (pair for text in prose for pair in _TAGS.findall(re.sub(r"`[^`\n]*`", "", text)))
    return [tag for listed, one in found for tag in (_items(listed) if listed else [one])]


def page_name(path: str) -> str | None:
    """The name of a page whose file's name cannot spell it: `a___b%3F.md` is `a/b?`."""
    file = PurePosixPath(path)
    name = unquote(file.stem.replace("___", "/"))
    return name if "pages" in file.parts[:-1] and name != file.stem else None


def _items(value: str) -> list[str]:
    return ["".join(groups).strip() for groups in _ITEM.findall(value)]
