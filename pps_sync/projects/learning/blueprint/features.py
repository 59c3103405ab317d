"""Divides a repository's source files into features, each named after a folder or a single file.

A feature lists first the files that are imported most, and then as related files the other files
that import them, are imported by them or test them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pps_sync.formats.projects.snapshot import Feature
from pps_sync.projects.learning.blueprint.files import Sources, stem_of

_MOST_FEATURES, _MOST_FILES = 40, 12
_CONTAINERS = frozenset(
    {"src", "source", "include", "internal", "pkg", "packages", "apps", "crates", "features"}
)
_GLUE = frozenset({"__init__", "__main__", "index", "mod", "lib", "setup", "build", "conftest"})
_TEST_AFFIX = re.compile(r"^test_|(?:_test|\.test|\.spec|Tests?)$")


def map_features(sources: Sources) -> list[Feature]:
    """Group the source files into features by folder, and return the features with the most symbols
    first.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for name, files in _divide(sources.product, 0):
        groups[name] += files
    importers: dict[str, set[str]] = defaultdict(set)
    for file, imported in sources.inside.items():
        for other in imported:
            importers[other].add(file)
    tests: dict[str, list[str]] = defaultdict(list)
    for test in sources.tests:
        tests[_TEST_AFFIX.sub("", stem_of(test))].append(test)

    def weight(file: str) -> tuple[bool, int, int, str]:
        return stem_of(file) in _GLUE, -len(importers[file]), -len(sources.concepts[file]), file

    def size(name: str) -> tuple[int, str]:
        return -sum(len(sources.concepts[file]) for file in groups[name]), name

    features = []
    for name in sorted(groups, key=size)[:_MOST_FEATURES]:
        primary, own = sorted(groups[name], key=weight)[:_MOST_FILES], set(groups[name])
        links = Counter(other for file in own for other in sources.inside[file] | importers[file])
        links.update(
            t for file in primary if stem_of(file) not in _GLUE for t in tests[stem_of(file)]
        )
        related = sorted(links.keys() - own, key=lambda file: (-links[file], file))
        features.append(Feature(name, primary, related[:_MOST_FILES]))
    return features


def _divide(files: list[str], depth: int) -> Iterator[tuple[str, list[str]]]:
    """Yield (feature name, files) for each folder and each loose file at this depth.

    A folder that only wraps others, such as src/, is divided further.
    """
    folders: dict[str, list[str]] = defaultdict(list)
    for file in files:
        parts = file.split("/")
        if len(parts) > depth + 1:
            folders[parts[depth]].append(file)
        elif stem_of(file) not in _GLUE and ".config" not in parts[-1] and parts[-1][0] != ".":
            yield stem_of(file), [file]
    for name, inside in folders.items():
        is_alone = len(folders) == 1 and (depth == 0 or len(inside) == len(files))
        is_most = 2 * len(inside) > len(files)
        has_folders = any(file.count("/") > depth + 1 for file in inside)
        if name in _CONTAINERS or (is_most and (is_alone or has_folders)):
            parts_inside = list(_divide(inside, depth + 1))
            yield from parts_inside or ([] if name in _CONTAINERS else [(name, inside)])
        else:
            yield name, inside
