"""Lists, for each language, the syntax nodes that define something and how to read them."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tree_sitter import Node

from pps_sync.projects.learning.syntax import (
    bases_of,
    children,
    dotted,
    field,
    text,
    type_name,
)

# The type given to a Rust `impl` block. The block is not stored as a symbol, and only tells which
# type the methods inside it belong to.
IMPLEMENTATION = "impl"

_CONSTANT = re.compile(r"_*[A-Z][A-Z0-9_]+")
_NAME = re.compile(r"[#~$\w][$\w .-]*|operator\b.*")
_JS_VALUES = {
    "arrow_function": "function",
    "function_expression": "function",
    "generator_function": "function",
    "class": "class",
}
_C_TYPES = {
    "struct_specifier": "struct",
    "union_specifier": "union",
    "enum_specifier": "enum",
    "class_specifier": "class",
}
_C_KEYWORDS = {"if", "else", "for", "while", "switch", "return", "sizeof", "catch", "defined"}


class Found(NamedTuple):
    name: str
    type: str
    body: Node | None = None  # the definition's body or assigned value, where its signature ends
    bases: Sequence[str] = ()
    owner: str = ""
    receiver: str = ""  # the name of a Go method's receiver, its equivalent of `self`
    # A child node that defines the same thing, such as the function in `const f = function () {}`.
    # The parser skips that node, so that the symbol is not recorded twice.
    covers: Node | None = None

    @property
    def is_named(self) -> bool:
        return len(self.name) <= 200 and bool(_NAME.fullmatch(self.name))


Reader = Callable[[Node], Found | None]


def _named(type: str, *, needs_body: bool = False) -> Reader:
    def read(node: Node) -> Found | None:
        body = field(node, "body", "value")
        if needs_body and body is None:
            return None
        name = field(node, "name")
        return Found(dotted(name) or text(name).strip("'\""), type, body, bases_of(node))

    return read


def _table(**types: str) -> dict[str, Reader]:
    return {node: _named(type) for node, type in types.items()}


def _python_constant(node: Node) -> Found | None:
    name = text(field(node, "left"))
    return Found(name, "constant", field(node, "right")) if _CONSTANT.fullmatch(name) else None


def _python_alias(node: Node) -> Found:
    return Found(text(field(node, "left")).partition("[")[0], "type", field(node, "right"))


def _js_binding(node: Node) -> Found | None:
    """Read a function, class or constant that is named by a variable, field, key or assignment."""
    value = field(node, "value", "right")
    if value is None:
        return None
    if value.type not in _JS_VALUES:
        name = text(field(node, "name")) if node.type == "variable_declarator" else ""
        is_constant = _CONSTANT.fullmatch(name) and text(field(value, "function")) != "require"
        return Found(name, "constant", value) if is_constant else None
    target = field(node, "name", "property", "key", "left")
    path = dotted(target) or text(target).strip("'\"")
    if path == "module.exports" or node.type == "export_statement":
        path = text(field(value, "name")) or "default"
    holder, _, name = path.rpartition(".")
    owner = holder.removesuffix(".prototype") if holder.endswith(".prototype") else ""
    type = _JS_VALUES[value.type]
    return Found(name, type, field(value, "body"), bases_of(value), owner, covers=value)


def _go_method(node: Node) -> Found:
    receiver = next(iter(children(field(node, "receiver"), "parameter_declaration")), None)
    owner, called = type_name(field(receiver, "type")), text(field(receiver, "name"))
    return Found(text(field(node, "name")), "method", field(node, "body"), (), owner, called)


def _go_type(node: Node) -> Found:
    name, shape = text(field(node, "name")), field(node, "type")
    if shape and shape.type == "struct_type":
        members = children(shape.named_children[0], "field_declaration")
        embedded = [field(member, "type") for member in members if not field(member, "name")]
        return Found(name, "struct", bases=[type_name(base) for base in embedded])
    if shape and shape.type == "interface_type":
        embedded = [part.named_children[0] for part in children(shape, "type_elem")]
        return Found(name, "interface", bases=[type_name(base) for base in embedded])
    return Found(name, "type")


def _go_constant(node: Node) -> Found | None:
    name = text(field(node, "name"))
    return None if name == "_" else Found(name, "constant", field(node, "value"))


def _rust_implementation(node: Node) -> Found:
    owner = type_name(field(node, "type")).rpartition(".")[2] or text(field(node, "type"))[:40]
    return Found(owner, IMPLEMENTATION, bases=[type_name(field(node, "trait"))])


def _rust_macro(node: Node) -> Found:
    name = field(node, "name")
    return Found(text(name), "macro", name.next_sibling if name else None)


def _java_constant(node: Node) -> Found | None:
    name, statement = text(field(node, "name")), node.parent
    is_field = statement and statement.type in ("field_declaration", "constant_declaration")
    if is_field and _CONSTANT.fullmatch(name):
        return Found(name, "constant", field(node, "value"))
    return None


def _c_declared(node: Node) -> tuple[Node | None, bool]:
    """Return the name node inside a C declarator, and whether it declares a function."""
    is_function = False
    inner = field(node, "declarator")
    while inner and inner.type.endswith("declarator"):
        is_function |= inner.type == "function_declarator"
        parts = [part for part in inner.named_children if not part.type.startswith(("ms_", "attr"))]
        inner = field(inner, "declarator") or next(iter(parts), None)
    return inner, is_function


def _c_function(node: Node) -> Found | None:
    declared, is_function = _c_declared(node)
    scopes = []
    while declared and declared.type == "qualified_identifier":
        scopes.append(dotted(field(declared, "scope")))
        declared = field(declared, "name")
    if declared and declared.type == "operator_cast":
        name, is_function = f"operator {text(field(declared, 'type'))}", True
    else:
        name = text(field(declared, "name") or declared)
    body = field(node, "body") or next(iter(children(node, "try_statement")), None)
    if not is_function or body is None or name in _C_KEYWORDS:
        return None
    return Found(name, "function", body, owner=scopes[-1] if scopes else "")


def _c_typedef(node: Node) -> Found | None:
    name, shape = text(_c_declared(node)[0]), field(node, "type")
    body = field(shape, "body")
    if shape and body and text(field(shape, "name")) in ("", name):
        return Found(name, _C_TYPES.get(shape.type, "type"), body, bases_of(shape), covers=shape)
    return Found(name, "type")


def _c_macro(node: Node) -> Found | None:
    value = field(node, "value")  # a `#define` with no value, such as an include guard, is skipped
    return Found(text(field(node, "name")), "macro", value) if value else None


_JAVASCRIPT = _table(
    function_declaration="function",
    generator_function_declaration="function",
    function_expression="function",
    generator_function="function",
    class_declaration="class",
    abstract_class_declaration="class",
    method_definition="method",
    method_signature="method",
    abstract_method_signature="method",
    interface_declaration="interface",
    type_alias_declaration="type",
    enum_declaration="enum",
    internal_module="namespace",
    **{"class": "class"},
) | dict.fromkeys(
    (
        *("variable_declarator", "field_definition", "public_field_definition"),
        *("pair", "assignment_expression", "export_statement"),
    ),
    _js_binding,
)

# Keyed by language family. A node type that one grammar of the family lacks never matches.
DEFINITIONS: dict[str, dict[str, Reader]] = {
    "python": {
        **_table(function_definition="function", class_definition="class"),
        "assignment": _python_constant,
        "type_alias_statement": _python_alias,
    },
    "javascript": _JAVASCRIPT,
    "go": {
        **_table(function_declaration="function", method_elem="method", type_alias="type"),
        "method_declaration": _go_method,
        "type_spec": _go_type,
        "const_spec": _go_constant,
    },
    "rust": {
        **_table(function_item="function", function_signature_item="function"),
        **_table(struct_item="struct", enum_item="enum", union_item="union", trait_item="trait"),
        **_table(type_item="type", associated_type="type"),
        **_table(const_item="constant", static_item="constant"),
        "mod_item": _named("namespace", needs_body=True),
        "impl_item": _rust_implementation,
        "macro_definition": _rust_macro,
    },
    "java": {
        **_table(class_declaration="class", record_declaration="class", enum_declaration="enum"),
        **_table(interface_declaration="interface", annotation_type_declaration="interface"),
        **_table(method_declaration="method", annotation_type_element_declaration="method"),
        **_table(constructor_declaration="method", compact_constructor_declaration="method"),
        "variable_declarator": _java_constant,
    },
    "c": {
        **{node: _named(type, needs_body=True) for node, type in _C_TYPES.items()},
        **_table(namespace_definition="namespace", alias_declaration="type"),
        "function_definition": _c_function,
        "type_definition": _c_typedef,
        "preproc_def": _c_macro,
        "preproc_function_def": _c_macro,
    },
}
