"""Reads names, signatures and documentation from the syntax tree of any of the languages."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pps_sync.formats.credentials import mask_credentials
from pps_sync.projects.learning.outline import UNKNOWN

_MAX_LINE = 160
_MAX_READ = 2_000
_MAX_NAME = 200
_DOTTED = re.compile(r"[#$\w]+(?:\.[#$\w]+)*")
_TYPE_ARGUMENTS = re.compile(r"(?:::)?<[^()]*>")
_SEPARATOR = re.compile(r"\s*(?:::|->|[?!]?\.)\s*")
_MARKS = re.compile(r"^\s*(?:/[/*]+!?|\*+(?!/))?\s*(?:[@\\]brief\s)?|\*+/\s*$")
_PROSE = re.compile(r"(?![@\\]|go:|\+build|eslint|<reference).*[^\W\d_]")
_LICENCE = re.compile(r"copyright|licen[cs]e|spdx", re.IGNORECASE)
_PREFIXES = {"decorated_definition", "template_declaration", "export_statement"}
_STATEMENTS = {
    *("lexical_declaration", "variable_declaration", "expression_statement", "declaration"),
    *("type_declaration", "const_declaration", "type_definition", "field_declaration"),
}
_HERITAGE = {
    *("argument_list", "class_heritage", "extends_type_clause", "trait_bounds"),
    *("superclass", "super_interfaces", "extends_interfaces", "base_class_clause"),
}
_BASE_LISTS = _HERITAGE | {"extends_clause", "implements_clause", "type_list"}
_NOT_BASES = {"access_specifier", "keyword_argument", "type_arguments", "lifetime", "virtual"}


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, *names: str) -> Node | None:
    """Return the child in the first of these fields that the node has, or None."""
    for name in names:
        if node and (child := node.child_by_field_name(name)):
            return child
    return None


def children(node: Node | None, *types: str) -> list[Node]:
    return [child for child in node.named_children if child.type in types] if node else []


def dotted(node: Node | None) -> str:
    """Return a node's name in dotted form, or "" if it has none.

    `a::b<T>::c` and `a->b.c` both give `a.b.c`, and `f().c` gives `?.c`.
    """
    if node is None:
        return ""
    if node.end_byte - node.start_byte <= _MAX_NAME:
        written = text(node)
        if _DOTTED.fullmatch(written):
            return written
        plain = _SEPARATOR.sub(".", _TYPE_ARGUMENTS.sub("", written)).strip(".")
        plain = plain.replace("super().", "super.")
        if _DOTTED.fullmatch(plain):
            return plain
    member = text(field(node, "attribute", "property", "field"))
    return f"{UNKNOWN}.{member}" if _DOTTED.fullmatch(member) else ""


def type_name(node: Node | None) -> str:
    """Return a type's dotted name, without pointers, references or type arguments."""
    while node and node.type in ("pointer_type", "reference_type", "generic_type", "subscript"):
        node = field(node, "type", "value") or node.named_children[0]
    return dotted(node)


def bases_of(node: Node) -> list[str]:
    found = []
    pending = children(node, *_HERITAGE)[::-1]
    while pending:
        part = pending.pop()
        if part.type in _BASE_LISTS:
            pending += part.named_children[::-1]
        elif part.type not in _NOT_BASES and (name := type_name(part)):
            found.append(name)
    return found


def lines_of(node: Node) -> tuple[int, int]:
    first, (last, column) = node.start_point[0], node.end_point
    return first + 1, max(first + 1, last + 1 if column else last)


def with_prefixes(node: Node) -> Node:
    """Return a node's whole statement, with its decorators, `export`, `template` or `const`."""
    while (parent := node.parent) and (
        parent.type in _PREFIXES
        or (parent.type in _STATEMENTS and parent.start_point[0] == node.start_point[0])
    ):
        node = parent
    return node


def signature(node: Node, body: Node | None, source: bytes) -> str:
    """Return a definition's text up to its body or value. A value may be secret, so is left out."""
    last = body.prev_sibling if body else None
    while last and _is_comment(last):
        last = last.prev_sibling
    end = last.end_byte if last else node.end_byte
    head = source[node.start_byte : min(end, node.start_byte + _MAX_READ)]
    return _one_line((head if last else head.partition(b"{")[0]).decode(errors="replace"), ":=; ")


def docstring(body: Node | None) -> str:
    first = next((n for n in body.named_children if not _is_comment(n)), None) if body else None
    if first is None or first.type != "expression_statement":
        return ""
    contents = (children(string, "string_content") for string in children(first, "string"))
    return _first_line("".join(text(part) for parts in contents for part in parts))


def comment_above(node: Node, source: bytes) -> str:
    comments: list[str] = []
    while (above := node.prev_named_sibling) and lines_of(above)[1] >= lines_of(node)[0] - 1:
        if _is_comment(above):
            if source[above.start_byte - above.start_point[1] : above.start_byte].strip():
                break  # this comment trails a line of code, and belongs to that line
            comments.append(text(above))
        elif above.type not in ("attribute_item", "decorator"):
            break
        node = above
    return _first_line("\n".join(reversed(comments)))


def opening_comment(root: Node) -> str:
    """Return the first line of a file's opening comment.

    A licence, or a comment attached to the code just below it, is skipped.
    """
    return next(
        filter(None, (_first_line(c) for c in _openings(root) if not _LICENCE.search(c))), ""
    )


def _openings(root: Node) -> Iterator[str]:
    block, last_line = "", 0
    for node in root.named_children:
        first, last = lines_of(node)
        ends_rust_module_doc = block.startswith("//!") and not _is_comment(node)
        if first > last_line + 1 or node.type == "package_clause" or ends_rust_module_doc:
            yield block
            block = ""
        if _is_comment(node):
            block += text(node) + "\n"
        elif node.type != "hash_bang_line":
            return
        last_line = last
    yield block


def _is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def _first_line(documentation: str) -> str:
    lines = (_MARKS.sub("", line).strip() for line in documentation[:_MAX_READ].splitlines())
    return _one_line(next(filter(_PROSE.match, lines), ""))


def _one_line(words: str, trailing: str = "") -> str:
    return mask_credentials(" ".join(words.split()))[:_MAX_LINE].rstrip(trailing)
