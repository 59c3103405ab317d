"""Defines a source file's outline: its definitions and imports, before names are resolved."""

import posixpath

import msgspec

_SUFFIXES = {
    "python": ".py .pyi .pyw",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c .h",
    "cpp": ".cpp .cc .cxx .c++ .hpp .hh .hxx .h++",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}

CLASS_LIKE = frozenset({"class", "interface", "struct", "enum", "trait", "union"})
UNKNOWN = "?"  # stands for an expression in a dotted name, so that `f().g` is recorded as `?.g`


class Import(msgspec.Struct, frozen=True, array_like=True):
    source: str  # the imported module or file, spelled as in the import statement
    # The names imported from the module: empty for the module itself, `*` for everything.
    name: str = ""
    alias: str = ""  # the local name that the importing file gives to the import


class Definition(msgspec.Struct, array_like=True):
    name: str
    type: str
    parent: int  # the parent's index in the outline's definitions
    start: int
    end: int
    digest: str
    confidence: float = 1.0
    signature: str = ""
    summary: str = ""
    owner: str = ""  # the type that owns a method defined outside the type's body
    # the base classes; these and `calls` are unresolved names, such as `a.b.C`
    bases: list[str] = []
    calls: list[str] = []


class Outline(msgspec.Struct, array_like=True):
    definitions: list[Definition]  # the module first, and each parent before its children
    imports: list[Import] = []
    implements: list[tuple[str, str]] = []  # (type, trait) for each Rust `impl Trait for Type`


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


def family_of(path: str) -> str:
    """Return a file's language family. Files of one family can use each other's names."""
    language = language_of(path) or ""
    return _FAMILIES.get(language, language)


def grammar_package(language: str) -> str:
    return f"tree_sitter_{'typescript' if language == 'tsx' else language}"


PARSER_PACKAGES = ("tree_sitter", *dict.fromkeys(map(grammar_package, _SUFFIXES)))
