"""Extracts links, tags and block ids from Markdown, and converts Markdown to plain text.

Each pattern is bounded or stops at its own opening mark, so a huge line takes linear time.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.passages import Block

WIKILINK = r"(?P<wiki_embed>!)?\[\[(?P<wiki>(?>(?:[^\[\]\n]|\[[^\[\]\n]*+\]){1,1000}))\]\]"
TAG = r"(?P<tag>[^\s\0-,.:-@\[-^`{-\x9f\u2000-\u200c\u200e-\u206f\u3000-\u3003\uff01-\uff20]++)"
_LABEL = r"(?>(?:[^\[\]]|\[[^\[\]]*+\]){0,1000})"
_ADDRESS = r"<[^<>\n]*+>|(?>(?:[^()\n]|\([^()\n]*+\)){0,2000})"
_INLINE = LazyPattern(
    r"(?=[\\`!\[#^])(?:\\[^\w\s]"
    r"|(?P<ticks>`++)(?:[\s\S]{1,2000}?(?<!`)(?P=ticks)(?!`))?"
    rf"|{WIKILINK}"
    rf"|(?P<embed>!)?\[(?P<label>{_LABEL})\]"
    rf"(?:\((?P<address>{_ADDRESS})(?: +\"[^\"\n]*+\")?\)|\[(?P<reference>[^\[\]]*+)\])"
    r"|\[(?P<shortcut>[^\[\]\n]++)\](?!:)"
    rf"|(?<!\S)#{TAG}"
    r"|(?<![^\s\]])\^(?P<block>[A-Za-z0-9-]++)[ \t]*+$)",
    re.MULTILINE,
)
_DEFINITION = LazyPattern(r"^ {0,3}\[([^\[\]\n^][^\[\]\n]*+)\]: *(<[^<>\n]*+>|\S+)", re.MULTILINE)
_TITLE = LazyPattern(r""" (?:"[^"]*"|'[^']*')$""")
_REMOTE = LazyPattern(r"[A-Za-z][A-Za-z0-9+.-]*:|//|www\.")
_HEADER_LINK = LazyPattern(WIKILINK)

_CLEAN_UP = [
    (LazyPattern(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"!\[\[[^\[\]\n]*\.(?i:png|jpe?g|gif|svg|webp|avif|bmp)\b[^\[\]\n]{0,200}+\]\]", ""),
        (r"!?\[\[[^\[\]|\n]*+\|([^\[\]\n]*+)\]\]", r"\1"),
        (r"!?\[\[([^\[\]#\n]*+)(?:#\^[\w-]*+|(#)([^\[\]\n]*+))?\]\]", r"\1 \3"),
        (rf"!?\[([^\[\]]*+)\]\((?:{_ADDRESS})\)", r"\1"),
        (r"<?https?://[^\s<>]++>?", ""),
        (r"^[ \t|:=*_-]++$|^[ \t>]*+(?:```|~~~).*", ""),
        (r"^[ \t>]*+(?:#{1,6} +|\[![\w-]++\][+-]?)?", ""),
        (r"(?<!\S)\^[A-Za-z0-9-]++$", ""),
        (r"\*++|~~|(?<! )==|==(?! )|`++|(?<!\w)_++|(?<!_)_++(?!\w)", ""),
        (r"[ \t|]{2,}|[\t|]", " "),
    ]
]


class Marks(NamedTuple):
    """Holds the links, tags and block ids found in a note's body."""

    links: list[dict[str, Any]]  # target, anchor, label, line, embed
    tags: list[str]
    blocks: dict[str, int]  # maps a block id to the line where its block starts


def find_marks(body: str, blocks: list[Block], first_line: int = 1) -> Marks:
    """Find the links and tags outside code. `first_line` is the body's line in its file."""
    prose = [(b.line + first_line, body[b.start : b.end]) for b in blocks if b.kind != "code"]
    definitions: dict[str, str] = {}
    if "]:" in body:
        for _, text in prose:
            for name, address in _DEFINITION.findall(text):
                definitions.setdefault(name.casefold(), address)
    marks = Marks([], [], {})
    for start_line, text in prose:
        line, seen = start_line, 0
        for found in _INLINE.finditer(text):
            line += text.count("\n", seen, found.start())
            seen = found.start()
            if found["tag"]:
                if not found["tag"].isdigit():
                    marks.tags.append(found["tag"].rstrip("/"))
            elif found["block"]:
                marks.blocks.setdefault(found["block"], start_line)
            elif link := _read_link(found, line, definitions):
                marks.links.append(link)
    return marks


def header_links(meta: dict[str, Any], header: str) -> list[dict[str, Any]]:
    """Return the wikilinks in a header's values. `header` is the raw text, for line numbers."""
    if "[[" not in header:
        return []
    lines: dict[str, int] = {}
    for number, text in enumerate(header.split("\n"), 1):
        for found in _HEADER_LINK.finditer(text):
            lines.setdefault(found[0], number)
    matches = (found for value in scalars(meta) for found in _HEADER_LINK.finditer(value))
    return [link for found in matches if (link := _wikilink(found, lines.get(found[0], 1)))]


def scalars(value: Any) -> Iterator[str]:
    """Yield every string and number nested in a header value, as text."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scalars(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def stated_project(meta: dict[str, Any]) -> str | None:
    """Return the project that a note's header names, whether as plain text or as a `[[link]]`."""
    named = scalars([value for key, value in meta.items() if key.lower() == "project"])
    return next(named, "").strip("[] ") or None


def plain_text(markdown: str) -> str:
    """Strip Markdown syntax to leave the visible words, for embedding. This is approximate."""
    for pattern, replacement in _CLEAN_UP:
        markdown = pattern.sub(replacement, markdown)
    return "\n".join(filter(None, map(str.strip, markdown.split("\n"))))


def _read_link(
    found: re.Match[str], line: int, definitions: dict[str, str]
) -> dict[str, Any] | None:
    if found["wiki"]:
        return _wikilink(found, line)
    label = found["label"] or found["shortcut"] or ""
    address = found["address"]
    if address is None:
        address = definitions.get((found["reference"] or label).casefold(), "")
    address = _TITLE.sub("", address.strip()).strip().removeprefix("<").removesuffix(">")
    if _REMOTE.match(address):
        return None
    target, _, anchor = address.partition("#")
    return _link(unquote(target), unquote(anchor), label, line, embed=bool(found["embed"]))


def _wikilink(found: re.Match[str], line: int) -> dict[str, Any] | None:
    address, _, label = found["wiki"].replace("\\|", "|").partition("|")
    target, _, anchor = address.partition("#")
    return _link(target, anchor, label, line, embed=bool(found["wiki_embed"]))


def _link(target: str, anchor: str, label: str, line: int, *, embed: bool) -> dict[str, Any] | None:
    if not (target.strip() or anchor.strip()):
        return None
    return {
        "target": target.strip(),
        "anchor": anchor.strip() or None,
        "label": label.strip() or None,
        "line": line,
        "embed": embed,
    }
