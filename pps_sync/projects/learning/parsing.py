"""Turns one source file into its outline, with tree-sitter."""

from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import NamedTuple

import xxhash
from tree_sitter import Language, Node, Parser

from pps_sync.formats.credentials import mask_credentials
from pps_sync.projects.learning import preprocessor, syntax
from pps_sync.projects.learning.definitions import DEFINITIONS, IMPLEMENTATION, Found
from pps_sync.projects.learning.outline import (
    CLASS_LIKE,
    Definition,
    Import,
    Outline,
    family_of,
    grammar_package,
    language_of,
)
from pps_sync.projects.learning.references import CALLS, IMPORTS

_ERROR_CONFIDENCE = 0.7  # the confidence of a definition with a parse error, probably from a macro
_MAX_CALLS = 100
_PACKAGE_STEMS = ("__init__", "index", "mod")


class _Scope(NamedTuple):
    definition: int
    owner: str = ""
    receiver: str = ""


def parse_outline(path: str, source: bytes) -> Outline | None:
    """Parse a source file into its outline, or return None if it has a syntax error."""
    language, family = language_of(path) or "", family_of(path)
    root = _parse_c(language, source) if family == "c" else _parse(language, source)
    if root.has_error and not (family == "c" and preprocessor.could_be_macros(source)):
        return None
    file = PurePosixPath(path)
    module = Definition(
        name=(file.stem in _PACKAGE_STEMS and file.parent.name) or file.stem,
        type="module",
        parent=0,
        start=1,
        end=source.count(b"\n") + (not source.endswith(b"\n")),
        digest=_digest(b"\n".join(line for line in source.split(b"\n") if line.strip())),
        confidence=_ERROR_CONFIDENCE if root.has_error else 1.0,
        summary=syntax.docstring(root) if family == "python" else syntax.opening_comment(root),
    )
    return _Walk(family, source, module).through(root)


@cache
def _grammar(language: str) -> Language:
    package = import_module(grammar_package(language))
    return Language((getattr(package, f"language_{language}", None) or package.language)())


def _parse(language: str, source: bytes) -> Node:
    return Parser(_grammar(language)).parse(source).root_node


def _parse_c(language: str, source: bytes) -> Node:
    language = "cpp" if preprocessor.is_cpp(source) else language
    source = preprocessor.without_export_macros(source).removesuffix(b"\n") + b"\n"
    root = _parse(language, source)
    if not root.has_error and b"#if 0" not in source:
        return root
    plainer = preprocessor.without_decorating_macros(preprocessor.with_one_branch(source))
    return root if plainer == source else _parse(language, plainer)


def _digest(data: bytes | memoryview) -> str:
    return xxhash.xxh3_64_hexdigest(data)[:12]


class _Walk:
    """Builds an outline from a syntax tree. It uses an explicit stack, as code may nest deeply."""

    def __init__(self, family: str, source: bytes, module: Definition) -> None:
        self._family = family
        self._source = source
        self._outline = Outline([module])
        self._covered: set[int] = set()

    def through(self, root: Node) -> Outline:
        definitions, calls = DEFINITIONS[self._family], CALLS[self._family]
        importers = IMPORTS[self._family]
        of_interest = {*definitions, *calls, *importers}
        imports: list[Import] = []
        pending = [(iter(root.named_children), _Scope(0))]
        while pending:
            siblings, scope = pending[-1]
            node = next(siblings, None)
            if node is None:
                pending.pop()
                continue
            if (kind := node.type) in of_interest and node.is_named:
                if kind in importers:
                    imports += importers[kind](node)
                if kind in calls:
                    self._add_call(calls[kind](node), scope)
                if kind in definitions and (found := definitions[kind](node)):
                    scope = self._define(node, found, scope)
            if node.named_child_count:
                pending.append((iter(node.named_children), scope))
        self._outline.imports = [
            # an import may be a URL with a password or token in it, so mask that
            Import(mask_credentials(found.source[:200]), found.name, found.alias)
            for found in dict.fromkeys(imports)
            if found.source
        ]
        return self._outline

    def _add_call(self, name: str, scope: _Scope) -> None:
        if scope.receiver and name.startswith(scope.receiver + "."):
            name = "self" + name.removeprefix(scope.receiver)
        calls = self._outline.definitions[scope.definition].calls
        if name not in ("", "require", "import") and len(calls) < _MAX_CALLS and name not in calls:
            calls.append(name)

    def _define(self, node: Node, found: Found, scope: _Scope) -> _Scope:
        """Add a definition to the outline, and return the scope for the nodes inside it."""
        if found.type == IMPLEMENTATION:
            self._outline.implements += [(found.name, trait) for trait in found.bases if trait]
            return _Scope(scope.definition, owner=found.name)
        definitions = self._outline.definitions
        around = definitions[scope.definition].type
        is_local = around in ("function", "method")
        if (
            not found.is_named
            or node.id in self._covered
            or (found.type == "constant" and is_local)
        ):
            return scope
        if is_local and self._family == "c" and found.type == "function":
            # C has no nested functions, so the parser has misread something. If this "function" is
            # indented or has no return type, it is a loop macro and is skipped. Otherwise a parse
            # error hid the previous function's closing brace, and this one belongs at the top
            # level.
            if node.start_point[1] or not syntax.field(node, "type"):
                return scope
            scope, around = _Scope(0), "module"
        if found.covers:
            self._covered.add(found.covers.id)
        owner = found.owner or scope.owner
        is_method = found.type == "function" and (owner or around in CLASS_LIKE)
        whole = syntax.with_prefixes(node)
        start, end = syntax.lines_of(node)
        is_python = self._family == "python"
        definitions.append(
            Definition(
                name=found.name,
                type="method" if is_method else found.type,
                parent=scope.definition,
                start=start,
                end=end,
                digest=_digest(memoryview(self._source)[whole.start_byte : node.end_byte]),
                confidence=_ERROR_CONFIDENCE if node.has_error else 1.0,
                signature=syntax.signature(node, found.body, self._source),
                summary=(
                    syntax.docstring(found.body)
                    if is_python
                    else syntax.comment_above(whole, self._source)
                ),
                owner=owner,
                bases=[base for base in found.bases if base],
            )
        )
        return _Scope(len(definitions) - 1, receiver=found.receiver)
