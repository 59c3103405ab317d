"""Parses Markdown into a tree of plain values, from which the page builds elements, not HTML."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from pps_sync.web import syntax

Element = dict[str, Any]  # a `tag` with `children`, and perhaps `line`, `url`, `to` and the like
Node = str | Element

_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
# Matches a URL that opens another program, such as zotero://.
_OF_A_PROGRAM = re.compile(r"[a-z][a-z0-9+.-]+:(?!%20)", re.IGNORECASE)
_DEEPEST = 40  # the deepest nesting that is rendered, since Markdown allows any depth
_CONTAINERS = {"footnote_block_open": "footnotes", "footnote_open": "li"}
_IN_A_LINE = {
    "a",
    "em",
    "strong",
    "s",
    "u",
    "code",
    "mark",
    "sub",
    "sup",
    "kbd",
    "small",
    "span",
    "address",
}


class Reference(NamedTuple):
    """Describes a link or an embed that points inside the folder, as it is written."""

    target: str
    anchor: str
    label: str
    is_embed: bool


class Resolve(Protocol):
    def __call__(self, reference: Reference, children: list[Node], /) -> Node:
        """Return the node to show for a reference. `children` is the link's text."""


def unlinked(_: Reference, children: list[Node]) -> Node:
    return {"tag": "span", "children": children}


def markdown_tree(
    text: str, resolve: Resolve = unlinked, first_line: int = 1, parser: MarkdownIt = syntax.NOTE
) -> list[Node]:
    return _Builder(resolve, first_line).build(parser.parse(text))


def elements(nodes: Iterable[Node]) -> Iterator[Element]:
    """Yield every element among `nodes` and their descendants, in reading order."""
    for node in nodes:
        if isinstance(node, dict):
            yield node
            yield from elements(node["children"])


def words_of(nodes: Iterable[Node]) -> str:
    """Return the text that a reader would see, on one line."""

    def text(node: Node) -> str:
        if isinstance(node, str):
            return node
        inside = "".join(map(text, node["children"]))
        return inside if node["tag"] in _IN_A_LINE else f" {inside} "

    return " ".join("".join(map(text, nodes)).split())


class _Builder:
    def __init__(self, resolve: Resolve, first_line: int) -> None:
        self._resolve, self._first_line = resolve, first_line

    def build(self, tokens: Iterable[Token]) -> list[Node]:
        open_lists: list[list[Node]] = [[]]
        for token in tokens:
            children = open_lists[-1]
            if token.nesting < 0:
                open_lists.pop()
                if token.tag == "p" and not children and children is not open_lists[-1]:
                    # Drop a paragraph left empty once its comment, block id or title is removed.
                    open_lists[-1].pop()
            elif token.nesting == 0:
                children += self._leaves(token)
            elif token.hidden or len(open_lists) > _DEEPEST:
                open_lists.append(children)
            else:
                open_lists.append([])
                children.append(self._element(token, open_lists[-1]))
        return open_lists[0]

    def _element(self, token: Token, children: list[Node]) -> Node:
        if token.type == "link_open":
            return self._link(str(token.attrs["href"]), "", children, is_embed=False)
        element: Element = {"tag": _CONTAINERS.get(token.type, token.tag), "children": children}
        if token.map:
            element["line"] = self._first_line + token.map[0]
        if "start" in token.attrs:
            element["start"] = token.attrs["start"]
        if token.type == "footnote_open":
            element["footnote"] = token.meta["id"] + 1
        if align := str(token.attrs.get("style", "")).removeprefix("text-align:"):
            element["align"] = align
        known = ("callout", "fold", "block", "checked", "status")
        return element | {key: token.meta[key] for key in known if key in token.meta}

    def _leaves(self, token: Token) -> list[Node]:
        match token.type:
            case "inline":
                return self.build(token.children or ())
            case "fence" | "code_block" | "math_block" | "math_block_label":
                block = self._element(token.copy(tag="pre"), [token.content.strip("\n")])
                assert isinstance(block, dict)
                blank = len(token.content) - len(token.content.lstrip("\n"))
                # `unshown` counts the source lines at the block's top that are not displayed.
                return [block | {"unshown": blank + (token.type == "fence")}]
            case "code_inline" | "math_inline" | "math_inline_double":
                return [self._element(token.copy(tag="code"), [token.content])]
            case "softbreak" | "hardbreak":
                return [{"tag": "br", "children": []}]
            case "hr":
                return [self._element(token, [])]
            case "comment":
                return []
            case "footnote_ref" | "footnote_anchor":
                return [{"tag": token.type, "number": token.meta["id"] + 1, "children": []}]
            case "tag":
                name = token.meta["words"] or token.meta["tag"]
                return [{"tag": "a", "tagged": name.rstrip("/"), "children": [f"#{name}"]}]
            case "image":
                return [self._link(str(token.attrs["src"]), token.content, [], is_embed=True)]
            case "wikilink":
                address, _, label = token.meta["wiki"].replace("\\|", "|").partition("|")
                target, _, anchor = (part.strip() for part in address.partition("#"))
                shown = label.strip() or " › ".join(filter(None, (target, *anchor.split("#"))))
                is_embed = bool(token.meta["wiki_embed"])
                return [self._resolve(Reference(target, anchor, label.strip(), is_embed), [shown])]
        return [token.content] if token.content else []

    def _link(self, address: str, label: str, children: list[Node], *, is_embed: bool) -> Node:
        if is_embed:
            children = [f"Image: {label or unquote(address)[:80]}"]
        # An image on another site is shown as a link. Loading the image would reveal to that site
        # which note is being read.
        if _OUTSIDE.match(address):
            return {"tag": "a", "url": address, "children": children}
        # Another program's URL is only shown, since opening it could start anything.
        if _OF_A_PROGRAM.match(address) and not is_embed:
            return {"tag": "address", "url": address, "children": children}
        target, _, anchor = (unquote(part).strip() for part in address.partition("#"))
        return self._resolve(Reference(target, anchor, label, is_embed), children)
