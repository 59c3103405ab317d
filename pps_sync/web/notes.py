"""Renders a note as Obsidian does, with links resolved and pictures and notes embedded."""

import re
from functools import cache
from typing import Any, TypeGuard

from markdown_it import MarkdownIt

from pps_sync.errors import NotFound
from pps_sync.folder.layout import is_note
from pps_sync.formats.embedded_data import without_embedded_data
from pps_sync.index.graph.links import Link
from pps_sync.layers.browsing.files import media_type
from pps_sync.memory import Memory
from pps_sync.store.search import Detail
from pps_sync.web import syntax
from pps_sync.web.markdown import Element, Node, Reference, elements, markdown_tree

_EMBEDDED = 300_000  # characters of other notes that one view parses; further embeds are links
_LONGEST_EMBED, _DEEPEST_EMBED = 100_000, 3
_LONGEST_VALUE, _MOST_VALUES, _DEEPEST_VALUE = 2_000, 100, 6
_QUOTING_KINDS = ("crystal", "summary")
_INLINE_PICTURE = re.compile(
    r"(?<=\]\()data:image/(?:png|jpeg|gif|webp|avif|svg\+xml);base64,[A-Za-z0-9+/=]++(?=\))"
)
_STAND_IN = "inline-picture:"
_SIZE = re.compile(r"(?:(.*)\|)?\s*(\d{1,4})(?:x\d{1,4})?")
_EXTENSION = re.compile(r"\.\w{1,12}\Z")
_PAGE = re.compile(r"page=(\d{1,6})")


def parser_for(kind: str) -> MarkdownIt:
    return syntax.QUOTING if kind in _QUOTING_KINDS else syntax.NOTE


class NoteReader:
    """Renders notes for one web request, and caches its lookups for the length of the request."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._find_file = memory, memory.browsing.files.finder()
        self._links_in = cache(self._read_links)
        self._pictures: list[str] = []
        # The stack of embeds being expanded, outermost first, to detect loops.
        self._open: list[tuple[str, str]] = []
        self._room = _EMBEDDED

    def body(self, note: Detail) -> tuple[str, int]:
        """Return a note's text below its header, without embedded data, and its first line's
        number.
        """

        def set_aside(picture: re.Match[str]) -> str:
            self._pictures.append(picture[0])
            return f"{_STAND_IN}{len(self._pictures) - 1}"

        first_line = note.fields.get("body_line", 1)
        body = "".join(note.text.split("\n", first_line - 1)[first_line - 1 :])
        if "excalidraw-plugin" in note.fields.get("meta", {}):
            body = without_embedded_data(body, is_drawing=True)
        return _INLINE_PICTURE.sub(set_aside, body), first_line

    def tree(
        self, text: str, path: str, first_line: int = 1, parser: MarkdownIt = syntax.NOTE
    ) -> list[Node]:
        """Parse `text`, resolving its links and embeds relative to the note at `path`."""
        tree = self._parse(text, path, first_line, parser)
        self._fill_embeds(tree)
        return tree

    def value(self, value: Any, path: str, depth: int = 0) -> Node:
        """Render the value of a note's property as a node."""
        if isinstance(value, dict | list) and depth > _DEEPEST_VALUE:
            return "…"
        if isinstance(value, dict) and value:
            rows: list[Node] = []
            for key, each in list(value.items())[:_MOST_VALUES]:
                rows += [_holding("dt", key), _holding("dd", self.value(each, path, depth + 1))]
            return _holding("dl", *rows)
        if isinstance(value, list) and value:
            items = [self.value(each, path, depth + 1) for each in value[:_MOST_VALUES]]
            items += ["…"] * (len(value) > _MOST_VALUES)
            return _holding("ul", *(_holding("li", item) for item in items))
        if isinstance(value, bool):
            return str(value).lower()
        if value in (None, "", [], {}):
            return _holding("small", "empty")
        text = str(value)[:_LONGEST_VALUE] + "…" * (len(str(value)) > _LONGEST_VALUE)
        return _holding("span", *self.tree(text, path, parser=syntax.VALUE))

    def _parse(self, text: str, path: str, first_line: int, parser: MarkdownIt) -> list[Node]:
        def resolve(reference: Reference, children: list[Node]) -> Node:
            return self._resolve(path, reference, children)

        return markdown_tree(text, resolve, first_line, parser)

    def _read_links(self, path: str) -> dict[tuple[str, str], Link]:
        return {(x.target, x.anchor or ""): x for x in self._memory.links.of(f"/{path}").links}

    def _resolve(self, path: str, reference: Reference, children: list[Node]) -> Node:
        target, anchor, label, is_embed = reference
        number = target.removeprefix(_STAND_IN)
        if number != target and number in map(str, range(len(self._pictures))):
            return _picture(label, "") | {"data": self._pictures[int(number)]}
        link = self._links_in(path).get((target, anchor))
        if link and link.path:
            to = {"id": link.path, "line": link.anchor_line}
            found: Element = {"tag": "a", "to": to, "children": children}
            return found | {"embeds": link} if is_embed else found
        if not _EXTENSION.search(target) or is_note(target):
            return {"tag": "a", "to": None, "children": children}
        name, sort = target.rpartition("/")[2], media_type(target) or ""
        if (file := self._find_file(target, path)) is None:
            if not sort:  # an unknown extension may just be a dot in a note's name
                return {"tag": "a", "to": None, "is_awaited": True, "children": children}
            return _holding("missing", *([name] if is_embed else children))
        if sort == "application/pdf":
            to = {"id": file, "line": int(page[1]) if (page := _PAGE.match(anchor)) else None}
            return {"tag": "a", "to": to, "children": [name] if is_embed else children}
        if is_embed and sort.startswith("image/"):
            return _picture(label, name) | {
                "file": file,
                "t": self._memory.browsing.files.saved_at(file),
            }
        shown = [name] if is_embed else children
        return {"tag": "file", "file": file, "sort": sort.partition("/")[0], "children": shown}

    def _fill_embeds(self, tree: list[Node]) -> None:
        """Replace each `![[note]]` link in a rendered note with the content that it embeds.

        The link is left as it is if it would embed itself, or is nested too deeply in other embeds.
        """
        for element in [each for each in elements(tree) if "embeds" in each]:
            link = element.pop("embeds")
            place = link.path, link.anchor or ""
            is_itself = place == (link.source, "")
            if is_itself or place in self._open or len(self._open) >= _DEEPEST_EMBED:
                continue
            self._open.append(place)
            if self._room > 0 and (section := self._section(link)):
                self._fill_embeds(section)
                for block in elements(section):
                    block.pop("line", None)  # line numbers must refer only to the note that is open
                name = re.sub(r"\.md$", "", link.path.rpartition("/")[2])
                element |= {"tag": "embed", "title": name, "children": section}
            self._open.pop()

    def _section(self, link: Link) -> list[Node]:
        """Return the text that a link embeds: the whole note, one block, or a heading with its
        section."""
        try:
            note = self._memory.show(str(link.path))
        except NotFound:  # it was deleted just now
            return []
        text, first_line = self.body(note)
        if len(text) > _LONGEST_EMBED:
            return []
        self._room -= len(text)
        tree = self._parse(text, note.path, first_line, parser_for(note.kind))
        if not link.anchor:
            return tree
        if link.anchor.startswith("^"):
            named = (e for e in elements(tree) if e.get("block") == link.anchor[1:].casefold())
            section = [_holding("ul", e) if e["tag"] == "li" else e for e in named][:1]
        else:
            section = _under_heading(list(filter(_is_element, tree)), link.anchor_line)
        return [*section, *_footnotes_of(section, tree)]


def _is_element(node: Node) -> TypeGuard[Element]:
    return isinstance(node, dict)


def _under_heading(blocks: list[Element], line: int | None) -> list[Element]:
    section: list[Element] = []
    for block in blocks:
        is_heading = re.fullmatch(r"h\d", block["tag"])
        if section and (
            block["tag"] == "footnotes" or (is_heading and block["tag"] <= section[0]["tag"])
        ):
            break
        if section or (is_heading and block.get("line") == line):
            section.append(block)
    return section


def _footnotes_of(section: list[Element], tree: list[Node]) -> list[Node]:
    cited = {each["number"] for each in elements(section) if each["tag"] == "footnote_ref"}
    notes = [each for each in elements(tree) if each.get("footnote") in cited]
    return [_holding("footnotes", *notes)] if notes else []


def _picture(label: str, name: str) -> Element:
    """Build an image element. Its label may end in a width, as in `A heron|200`."""
    sized = _SIZE.fullmatch(label)
    alt, width = (sized[1], int(sized[2])) if sized else (label, None)
    return {"tag": "img", "alt": alt or name, "width": width, "children": []}


def _holding(tag: str, *children: Node) -> Element:
    return {"tag": tag, "children": list(children)}
