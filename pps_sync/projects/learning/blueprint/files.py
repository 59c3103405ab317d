"""Classifies files by their paths, and collects the source files from which a project's overview
(blueprint) is made.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pps_sync.formats.projects.snapshot import Concept

_LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "Python": "py pyi pyw",
        "JavaScript": "js jsx mjs cjs",
        "TypeScript": "ts tsx mts cts",
        "Go": "go",
        "Rust": "rs",
        "Java": "java",
        "C": "c h",
        "C++": "cc cpp cxx c++ hh hpp hxx h++",
    }.items()
    for suffix in suffixes.split()
}
TEST_NAMES = {
    "test_*": re.compile(r"test_.+"),
    "*_test": re.compile(r".+_(?:unit)?tests?"),
    "*.test": re.compile(r".+\.test"),
    "*.spec": re.compile(r".+\.spec"),
    "*Test": re.compile(r".+Tests?"),
}
TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec", "e2e"})
_NON_PRODUCT_FOLDERS = frozenset(
    {"example", "examples", "samples", "demo", "demos", "doc", "docs", "benchmarks", "benches"}
    | {"fixtures", "testdata", "vendor", "third_party", "node_modules"}
)


def folders_of(path: str) -> list[str]:
    return path.split("/")[:-1]


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def naming_of_test(path: str) -> str | None:
    return next((name for name, form in TEST_NAMES.items() if form.fullmatch(stem_of(path))), None)


def is_test(path: str) -> bool:
    return not TEST_FOLDERS.isdisjoint(folders_of(path)) or naming_of_test(path) is not None


def is_product(path: str) -> bool:
    """Return whether a file is the project's own code: not a test, an example or vendored code."""
    # The folders below java/ form a Java package name, so they are not checked. Otherwise
    # `com/example/` would be taken for a folder of examples.
    return not is_test(path) and _NON_PRODUCT_FOLDERS.isdisjoint(
        folders_of(path.partition("java/")[0])
    )


class Sources:
    """Holds the source files in which symbols were found, with their languages and imports."""

    def __init__(self, files: Sequence[str], concepts: Iterable[Concept]) -> None:
        self.concepts: dict[str, list[Concept]] = defaultdict(list)
        self.by_id: dict[str, Concept] = {}
        for concept in sorted(concepts, key=lambda c: (c.file, c.start, c.id)):
            self.concepts[concept.file].append(concept)
            self.by_id[concept.id] = concept
        known = {path: _LANGUAGES.get(path.rpartition(".")[2].lower()) for path in sorted(files)}
        self.language = {p: name for p, name in known.items() if name and p in self.concepts}
        if "C++" in self.language.values() and not any(p.endswith(".c") for p in self.language):
            self.language |= {path: "C++" for path in self.language if path.endswith(".h")}
        self.product = [path for path in self.language if is_product(path)]
        self.tests = [path for path in self.language if is_test(path)]
        self.inside: dict[str, set[str]] = {}  # by file: the repository's files that it imports
        self.outside: dict[str, set[str]] = {}  # by file: the external names that it imports
        for path in self.language:
            imported = self.related(path, "imports")
            self.inside[path] = {self.by_id[id].file for id in imported if id in self.by_id} - {
                path
            }
            self.outside[path] = {name for name in imported if name not in self.by_id}

    def related(self, path: str, relation: str) -> set[str]:
        return {name for c in self.concepts[path] for name in c.relations.get(relation, ())}
