"""Lists, for each language, the syntax nodes that call or import something and how to read them."""

from collections.abc import Callable, Iterator

from tree_sitter import Node

from pps_sync.projects.learning.outline import UNKNOWN, Import
from pps_sync.projects.learning.syntax import children, dotted, field, text, type_name


def _callee(node: Node) -> str:
    return dotted(field(node, "function", "constructor", "macro"))


def _constructed(node: Node) -> str:
    return type_name(field(node, "type"))


def _component(node: Node) -> str:
    name = dotted(field(node, "name"))
    return name if name[:1].isupper() else ""


def _java_callee(node: Node) -> str:
    name, receiver = text(field(node, "name")), field(node, "object")
    return f"{dotted(receiver) or UNKNOWN}.{name}" if receiver else name


def _python_imports(node: Node) -> Iterator[Import]:
    source = text(field(node, "module_name"))
    if children(node, "wildcard_import"):
        yield Import(source, "*")
    for part in node.children_by_field_name("name"):
        name = text(field(part, "name") or part)
        alias = text(field(part, "alias")) or name
        yield Import(source, name, alias) if source else Import(name, "", alias)


def _js_imports(node: Node) -> Iterator[Import]:
    required = next(iter(children(node, "import_require_clause")), None)
    source = text(field(required or node, "source"))[1:-1]
    if not source:
        return
    yield Import(source, "*" if any(part.type == "*" for part in node.children) else "")
    pending = children(node, "import_clause", "export_clause", "import_require_clause")
    while pending:
        part = pending.pop()
        if part.type == "identifier":
            yield Import(source, "", text(part))
        elif part.type.endswith("_specifier"):
            yield Import(source, text(field(part, "name")), text(field(part, "alias", "name")))
        else:
            pending += part.named_children


def _js_requires(node: Node) -> Iterator[Import]:
    function = field(node, "function")
    if not function or function.child_count > 1 or text(function) not in ("require", "import"):
        return
    for string in children(field(node, "arguments"), "string")[:1]:
        source, target = text(string)[1:-1], field(node.parent, "name")
        yield Import(source, "", dotted(target))
        for part in children(target, "shorthand_property_identifier_pattern", "pair_pattern"):
            name, alias = field(part, "key") or part, field(part, "value") or part
            yield Import(source, dotted(name), dotted(alias))


def _go_imports(node: Node) -> Iterator[Import]:
    source, alias = text(field(node, "path"))[1:-1], text(field(node, "name"))
    yield (
        Import(source, "*") if alias == "." else Import(source, "", alias or source.split("/")[-1])
    )


def _rust_uses(node: Node) -> Iterator[Import]:
    pending = [("", field(node, "argument"))]
    while pending:
        prefix, part = pending.pop()
        if part is None:
            continue
        if part.type == "use_list":
            pending += [(prefix, item) for item in reversed(part.named_children)]
        elif part.type == "scoped_use_list":
            pending.append((f"{prefix}{dotted(field(part, 'path'))}.", field(part, "list")))
        elif part.type == "use_wildcard":
            yield Import((prefix + dotted(next(iter(part.named_children), None))).strip("."), "*")
        elif path := dotted(field(part, "path") if part.type == "use_as_clause" else part):
            source, _, name = (prefix + path).removesuffix(".self").rpartition(".")
            alias = text(field(part, "alias")) or name
            yield Import(source, name, alias) if source else Import(name, "", alias)


def _rust_modules(node: Node) -> Iterator[Import]:
    if not field(node, "body"):
        name = text(field(node, "name"))
        yield Import(f"self.{name}", "", name)


def _java_imports(node: Node) -> Iterator[Import]:
    for path in children(node, "scoped_identifier", "identifier"):
        source, _, name = text(path).rpartition(".")
        yield Import(text(path), "*") if children(node, "asterisk") else Import(source, name, name)


def _c_includes(node: Node) -> Iterator[Import]:
    yield Import(text(field(node, "path")).strip('"<>'), "*")


CALLS: dict[str, dict[str, Callable[[Node], str]]] = {
    "python": {"call": _callee},
    "javascript": {
        "call_expression": _callee,
        "new_expression": _callee,
        "jsx_opening_element": _component,
        "jsx_self_closing_element": _component,
    },
    "go": {"call_expression": _callee},
    "rust": {"call_expression": _callee, "macro_invocation": _callee},
    "java": {"method_invocation": _java_callee, "object_creation_expression": _constructed},
    "c": {"call_expression": _callee, "new_expression": _constructed},
}

IMPORTS: dict[str, dict[str, Callable[[Node], Iterator[Import]]]] = {
    "python": {"import_statement": _python_imports, "import_from_statement": _python_imports},
    "javascript": {
        "import_statement": _js_imports,
        "export_statement": _js_imports,
        "call_expression": _js_requires,
    },
    "go": {"import_spec": _go_imports},
    "rust": {"use_declaration": _rust_uses, "mod_item": _rust_modules},
    "java": {"import_declaration": _java_imports},
    "c": {"preproc_include": _c_includes},
}
