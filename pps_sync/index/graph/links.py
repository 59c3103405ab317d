"""Builds the graph of links and tags between notes. Names resolve as they do in Obsidian."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import msgspec

from pps_sync.formats.links import scalars
from pps_sync.formats.logseq import page_name
from pps_sync.formats.placeholders import has_placeholder
from pps_sync.formats.records import Record
from pps_sync.formats.text import with_plain_spaces
from pps_sync.formats.typed_dates import day_named

_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|heic|tiff?|ico|pdf|epub|canvas|base|excalidraw"
    r"|mp[34]|m4a|wav|og[gv]|flac|3gp|webm|mov|mkv|zip|csv|jsonl?|html?|docx?|xlsx?|pptx?)$",
    re.IGNORECASE,
)
_NOTE_SUFFIX = re.compile(r"\.(?:md|markdown|txt)$")


class Link(msgspec.Struct, frozen=True):
    """Describes one link: where it is written, and where it leads."""

    source: str
    line: int
    target: str  # as written; empty for a link within the note
    path: str | None  # None if no note has that name
    anchor: str | None  # a heading, or ^ and a block id
    anchor_line: int | None
    label: str | None
    embed: bool


class LinkGraph:
    """Answers questions about links, from `document` records. An unknown note has no links.

    The nodes of `graph` have a `type`: note (a path), tag (`#name`), attachment or unresolved. A
    template's `[[{{date}}]]` counts as an attachment, so that it is not reported as broken.
    """

    def __init__(self, documents: Iterable[Record]) -> None:
        documents = sorted(documents, key=lambda d: d.path)
        self._notes = {d.path: d.fields for d in documents}
        self._plain = {d.path for d in documents if d.kind == "note" and d.copy_of is None}
        # maps a title or a permalink to the notes that have it
        self._by_title: dict[str, list[str]] = defaultdict(list)
        self._by_day: dict[int | None, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_alias: dict[str, list[str]] = defaultdict(list)
        self._anchors: dict[str, dict[str, list[int]]] = {}
        self._resolved: dict[tuple[str, str], str | None] = {}
        for document in documents:
            self._add_note(document.path, document.fields)
            self._add_names(document)

    @cached_property
    def graph(self) -> Any:
        """Build the graph when it is first needed, which resolving a name does not."""
        import networkx

        graph = networkx.MultiDiGraph()
        graph.add_nodes_from(self._notes, type="note")
        for path, fields in self._notes.items():
            for tag in fields.get("tags", ()):
                graph.add_node("#" + _fold(tag), type="tag")
                graph.add_edge(path, "#" + _fold(tag), type="tag")
        for path, fields in self._notes.items():
            for written in fields.get("links", ()):
                self._add_link(graph, path, written)
        return graph

    def resolve(self, name: str, source: str | None = None) -> str | None:
        """Return the path of the note that `name` refers to when it is written in `source`."""
        key = (name, posixpath.dirname(source or ""))
        if key not in self._resolved:
            self._resolved[key] = self._find(name.strip().replace("\\", "/"), key[1])
        return self._resolved[key]

    def notes_named(self, name: str) -> list[str]:
        """Return the paths of the notes with this file name, or else this alias, or else this
        title.

        Only documents of the kind `note` count, and conflict copies are left out.
        """
        for paths in (self._by_ending, self._by_alias, self._by_title):
            if found := sorted(self._plain.intersection(paths.get(_fold(name), ()))):
                return found
        return []

    def links(self, path: str) -> list[Link]:
        """Return the links written in a note, in line order."""
        return _links_of(self.graph.out_edges(path, data=True)) if path in self.graph else []

    def backlinks(self, path: str) -> list[Link]:
        """Return the links that lead to a note from other notes."""
        links = _links_of(self.graph.in_edges(path, data=True)) if path in self.graph else []
        return [link for link in links if link.source != path]

    def tags(self, path: str) -> list[str]:
        """Return a note's tags as they are written, without `#`."""
        return list(self._notes.get(path, {}).get("tags", ()))

    def tagged(self, tag: str) -> list[str]:
        """Return the notes with this tag or one nested under it: `a` includes `a/b`."""
        wanted = "#" + _fold(tag).strip("#/") + "/"
        nodes = [node for node in self._nodes("tag") if (node + "/").startswith(wanted)]
        return sorted({path for node in nodes for path in self.graph.predecessors(node)})

    def unresolved(self) -> list[Link]:
        """Return the links to missing notes. Attachments are not indexed, so they are not
        checked.
        """
        return _links_of(self.graph.in_edges(self._nodes("unresolved"), data=True))

    def _nodes(self, node_type: str) -> list[str]:
        return [node for node, found in self.graph.nodes(data="type") if found == node_type]

    def _add_note(self, path: str, fields: dict[str, Any]) -> None:
        parts = _fold(path).split("/")
        for index in range(len(parts)):
            ending = "/".join(parts[index:])
            for name in {ending, _NOTE_SUFFIX.sub("", ending)}:
                self._by_ending[name].append(path)
                if index == 0:
                    self._by_ending["/" + name].append(path)
        for alias in fields.get("aliases", ()):
            self._by_alias[_fold(alias)].append(path)

    def _add_names(self, document: Record) -> None:
        path = document.path
        names = [document.title, page_name(path), *permalinks_of(document)]
        for name in {_fold(name).strip("/") for name in names if name}:
            self._by_title[name].append(path)
        if (day := day_named(posixpath.splitext(posixpath.basename(path))[0])) is not None:
            self._by_day[day].append(path)

    def _add_link(self, graph: Any, source: str, written: dict[str, Any]) -> None:
        target, anchor = written["target"], written["anchor"]
        path = self.resolve(target, source) if target else source
        # escape `#`, so that the node cannot be mistaken for a tag
        node = path or _fold(target).replace("#", "%23")
        if node not in graph:
            is_judged = not (_ATTACHMENT.search(node) or has_placeholder(target))
            graph.add_node(node, type="unresolved" if is_judged else "attachment")
        anchor_line = self._anchor_line(path, anchor) if path and anchor else None
        link = Link(source=source, path=path, anchor_line=anchor_line, **written)
        graph.add_edge(source, node, type="link", link=link)

    def _find(self, name: str, folder: str) -> str | None:
        exact = posixpath.normpath("/" + name.lstrip("/"))
        relative = "/" + posixpath.normpath(posixpath.join(folder, name))
        if name.startswith(("./", "../")):
            endings = [relative]
        elif "/" in name:
            endings = [exact, relative, name]
        else:  # For a bare name, prefer a note in the same folder to one at the top.
            endings = [relative, exact, name]
        for ending in endings:
            if paths := self._by_ending.get(_fold(ending)):
                return _nearest(paths, name, folder)
        paths = (
            self._by_alias.get(_fold(name))
            or self._by_title.get(_fold(name).removeprefix("memory://").strip("/"))
            or self._by_day.get(day_named(name))  # as Logseq links to a journal
        )
        return _nearest(paths, name, folder) if paths else None

    def _anchor_line(self, path: str, anchor: str) -> int | None:
        if path not in self._anchors:
            self._anchors[path] = _anchors_of(self._notes[path])
        anchors = self._anchors[path]
        if anchor.startswith("^"):
            return anchors.get(_fold(anchor), [None])[0]
        line = 0
        for part in filter(None, anchor.split("#")):  # Heading#Subheading
            line = next((at for at in anchors.get(_heading_key(part), ()) if at > line), 0)
            if not line:
                return anchors.get(_heading_key(anchor), [None])[0]
        return line or None


def permalinks_of(document: Record) -> list[str]:
    meta = document.fields.get("meta", {})
    return list(scalars([value for key, value in meta.items() if key.lower() == "permalink"]))


def _anchors_of(fields: dict[str, Any]) -> dict[str, list[int]]:
    anchors = defaultdict(list)
    for line, heading in fields.get("headings", ()):
        anchors[_heading_key(heading)].append(line)
    for block, line in zip(fields.get("blocks", ()), fields.get("block_lines", ()), strict=False):
        anchors["^" + _fold(block)].append(line)
    return anchors


def _nearest(paths: list[str], name: str, folder: str) -> str:
    here = folder.split("/")

    def distance(path: str) -> tuple[int, int, bool, bool, str]:
        there = path.split("/")[:-1]
        shared = 0
        while shared < min(len(here), len(there)) and here[shared] == there[shared]:
            shared += 1
        other_case = posixpath.basename(name) not in posixpath.basename(path)
        return -shared, len(there), other_case, not path.endswith(".md"), path

    return min(paths, key=distance)


def _links_of(edges: Iterable[tuple[str, str, dict[str, Any]]]) -> list[Link]:
    links = (data["link"] for _, _, data in edges if data["type"] == "link")
    return sorted(links, key=lambda link: (link.source, link.line, link.target))


def _heading_key(heading: str) -> str:
    """Return a key for matching headings, by which `Set up: part 2` equals `set-up-part-2`."""
    return re.sub(r"[\W_]+", "", _fold(heading)) or heading.strip()


def _fold(name: str) -> str:
    return with_plain_spaces(unicodedata.normalize("NFC", name.casefold()))
