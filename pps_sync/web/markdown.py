"""Markdown as a tree of plain values, from which the page builds elements. No HTML is made."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

Node = str | dict[str, Any]  # text, or a `tag` with `children` and perhaps `line`, `url` or `to`
Locate = Callable[[str, str], dict[str, Any] | None]  # a link's target and anchor, to its note

_WIKILINK = re.compile(r"!?\[\[((?:[^\[\]\n]|\[[^\[\]\n]*+\]){1,1000}+)\]\]")
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TASK = re.compile(r"\[([ xX])\] ")
_DEEPEST = 40  # emphasis can nest without end


def markdown_tree(
    text: str, locate: Locate, first_line: int = 1, *, breaks: bool = False
) -> list[Node]:
    """With `breaks`, each line end stays one, as people mean it in a chat."""
    return _Builder(locate, first_line, breaks).build(_PARSER.parse(text))


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = _WIKILINK.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        state.push("wikilink", "", 0).content = found[1]
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("link", "wikilink", _wikilink)


class _Builder:
    def __init__(self, locate: Locate, first_line: int, breaks: bool) -> None:
        self._locate, self._first_line, self._breaks = locate, first_line, breaks

    def build(self, tokens: Iterable[Token]) -> list[Node]:
        open_lists: list[list[Node]] = [[]]
        for token in tokens:
            children = open_lists[-1]
            if token.nesting < 0:
                open_lists.pop()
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
            return self._link(str(token.attrs["href"]), children)
        element: dict[str, Any] = {"tag": token.tag, "children": children}
        if token.map:
            element["line"] = self._first_line + token.map[0]
        if "start" in token.attrs:
            element["start"] = token.attrs["start"]
        return element

    def _leaves(self, token: Token) -> list[Node]:
        match token.type:
            case "inline":
                return _with_checkbox(self.build(token.children or ()), token)
            case "fence" | "code_block":
                return [self._element(token.copy(tag="pre"), [token.content])]
            case "code_inline":
                return [self._element(token, [token.content])]
            case "softbreak" if not self._breaks:
                return ["\n"]
            case "softbreak" | "hardbreak" | "hr":
                return [self._element(token, [])]
            case "image":  # never loaded: fetching it would tell its host what is being read
                address = str(token.attrs["src"])
                return [self._link(address, [f"Image: {token.content or unquote(address)[:80]}"])]
            case "wikilink":
                address, _, label = token.content.replace("\\|", "|").partition("|")
                target, _, anchor = address.partition("#")
                shown = label.strip() or " › ".join(filter(None, (target, anchor)))
                return [self._to_note(target, anchor, [shown])]
        return [token.content] if token.content else []

    def _link(self, address: str, children: list[Node]) -> Node:
        if _OUTSIDE.match(address):
            return {"tag": "a", "url": address, "children": children}
        target, _, anchor = address.partition("#")
        return self._to_note(unquote(target), unquote(anchor), children)

    def _to_note(self, target: str, anchor: str, children: list[Node]) -> Node:
        return {
            "tag": "a",
            "to": self._locate(target.strip(), anchor.strip()),
            "children": children,
        }


def _with_checkbox(nodes: list[Node], inline: Token) -> list[Node]:
    is_in_block = inline.level >= 3  # a list, its item and a paragraph
    if is_in_block and nodes and isinstance(nodes[0], str) and (task := _TASK.match(nodes[0])):
        box: Node = {"tag": "input", "checked": task[1] != " ", "children": []}
        return [box, nodes[0][task.end() :], *nodes[1:]]
    return nodes
