"""Builds a repository's blueprint (an overview of its stack, entry points, key directories and
features) from its manifests, folders and symbols.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from pps_sync.formats.projects.snapshot import Blueprint, Concept, EntryPoint, KeyDirectory
from pps_sync.projects.learning.blueprint.entries import find_entry_points
from pps_sync.projects.learning.blueprint.features import map_features
from pps_sync.projects.learning.blueprint.files import Sources, folders_of, is_product
from pps_sync.projects.learning.blueprint.frameworks import framework_of, frameworks_of
from pps_sync.projects.learning.blueprint.manifests import Manifest, read_manifests

_MOST_DIRECTORIES, _MOST_OF_TESTS, _MOST_OTHER_DEPENDENCIES = 30, 3, 15
_DIRECTORY_TYPES = {
    name: type
    for type, names in {
        "source": "src source",
        "library": "lib pkg internal",
        "headers": "include",
        "packages": "packages apps crates",
        "tests": "test tests __tests__ spec e2e",
        "docs": "doc docs",
        "examples": "examples samples",
        "benchmarks": "benchmarks benches",
        "scripts": "scripts tools",
        "cli": "cli cmd bin commands",
        "api": "api routes routers endpoints handlers",
        "controllers": "controllers",
        "services": "services service",
        "models": "models model schemas",
        "database": "db database migrations storage repositories",
        "auth": "auth authentication",
        "components": "components ui widgets",
        "views": "views pages screens templates",
        "middleware": "middleware",
        "utils": "utils util helpers",
        "config": "config settings",
        "assets": "assets static public",
    }.items()
    for name in names.split()
}
_PRODUCTS = {
    "web": "web application",
    "api": "API service",
    "worker": "worker",
    "cli": "command-line program",
    "library": "library",
}
_STYLES = {
    "model-view-controller": {"models", "views", "controllers"},
    "component-based": {"components"},
    "service layer": {"services"},
    "monorepo": {"packages"},
}


def make_blueprint(repo: Path, files: Sequence[str], concepts: Sequence[Concept]) -> Blueprint:
    """Build the overview (blueprint) of a repository. It does not depend on the inputs' order or
    the repository's location.
    """
    sources, manifests = Sources(files, concepts), read_manifests(repo, files)
    languages = dict(Counter(sorted(sources.language.values())).most_common())
    entry_points = find_entry_points(files, sources, manifests)
    directories = _key_directories(files, sources)
    return Blueprint(
        languages=languages,
        stack=_stack(list(languages), sources, manifests),
        architecture=_architecture(languages, entry_points, directories),
        entry_points=entry_points,
        key_directories=directories,
        features=map_features(sources),
    )


def _stack(languages: list[str], sources: Sources, manifests: list[Manifest]) -> list[str]:
    """List the languages, known libraries, build tools and other dependencies, in that order."""
    known: Counter[str] = Counter()
    for file in sorted({*sources.product, *sources.tests}):
        imported = frameworks_of(sources.language[file], sources.outside[file])
        known.update(framework.name for framework in imported)
    others: dict[str, None] = {}
    for m in manifests:
        known.update(f.name for f in frameworks_of(m.language, m.dependencies + m.for_development))
        others |= {name: None for name in m.dependencies if not framework_of(m.language, name)}
    tools = [tool for manifest in manifests for tool in manifest.tools]
    rest = list(others)[:_MOST_OTHER_DEPENDENCIES]
    return list(
        dict.fromkeys([*languages, *(name for name, _ in known.most_common()), *tools, *rest])
    )


def _key_directories(files: Sequence[str], sources: Sources) -> list[KeyDirectory]:
    """Return the directories with a conventional name, and the directories near the top that hold
    code."""
    sizes = Counter(folder for file in files for folder in _above(file))
    holds_code = {folder for file in sources.product for folder in _above(file)[:2]}
    found = []
    for path in sorted(sizes, key=lambda path: (path.count("/"), -sizes[path], path)):
        type = _conventional_type(path, sources) or "source" * (path in holds_code)
        if type and not path.startswith(".") and is_product(path):
            found.append(KeyDirectory(path, type, sizes[path]))
    # Limit the test directories, or in a repository with one per package they would fill the list.
    tests = [directory for directory in found if directory.type == "tests"]
    found = [directory for directory in found if directory not in tests[_MOST_OF_TESTS:]]
    return found[:_MOST_DIRECTORIES]


def _above(file: str) -> list[str]:
    return list(accumulate(folders_of(file), "{}/{}".format))


def _conventional_type(path: str, sources: Sources) -> str | None:
    type = _DIRECTORY_TYPES.get(path.rpartition("/")[2].lower())
    if type == "scripts" and "/" in path:
        return None
    # A `components` folder counts as UI components only if its code is all JavaScript or
    # TypeScript. In other languages the word has other meanings.
    if type == "components":
        inside = {its for file, its in sources.language.items() if file.startswith(f"{path}/")}
        return type if inside <= {"JavaScript", "TypeScript"} else None
    return type


def _architecture(
    languages: dict[str, int], entry_points: list[EntryPoint], directories: list[KeyDirectory]
) -> str:
    if not languages:
        return "No source code in a known language"
    products = []
    for type, product in _PRODUCTS.items():
        if entries := [entry for entry in entry_points if entry.type == type]:
            frameworks = ", ".join(sorted({e.framework for e in entries if e.framework}))
            products.append(f"{product} ({frameworks})" if frameworks else product)
    types = {directory.type for directory in directories}
    styles = [style for style, needed in _STYLES.items() if needed <= types]
    return "; ".join([f"{next(iter(languages))} {' and '.join(products) or 'code'}", *styles])
