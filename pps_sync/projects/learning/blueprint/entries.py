"""Finds a repository's entry points, from its manifests and from its code."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from pps_sync.formats.projects.snapshot import EntryPoint
from pps_sync.projects.learning.blueprint.files import Sources, stem_of
from pps_sync.projects.learning.blueprint.frameworks import Framework, frameworks_of
from pps_sync.projects.learning.blueprint.manifests import Manifest

_MOST = 30
# The types of program that an entry point can be. A file that imports frameworks of several types
# gets the first type listed here, since a server often has a command line too.
_PROGRAMS = ("api", "web", "worker", "cli")
_USUAL_NAMES = frozenset({"main", "app", "server", "cli", "worker", "manage", "wsgi", "asgi"})
_STARTS = frozenset({"Flask", "FastAPI", "Celery", "Typer", "express", "createRoot", "createApp"})
_BUILT = re.compile(r"(^|/)(?:dist|build|out|lib)/(?:(?:cjs|esm|src)/)?")
_SCRIPT_ENDINGS = (".js", ".ts", ".tsx", ".jsx", ".mjs", ".mts", "/index.js", "/index.ts")


def find_entry_points(
    files: Sequence[str], sources: Sources, manifests: Sequence[Manifest]
) -> list[EntryPoint]:
    """Return at most one entry point for each file, starting with the entry points that package
    manifests declare."""
    found: dict[str, EntryPoint] = {}
    for type, file, description in (*_declared(files, manifests), *_in_code(sources)):
        if file not in found:
            found[file] = _entry_point(sources, type, file, description)
    return list(found.values())[:_MOST]


def _entry_point(sources: Sources, type: str, file: str, description: str) -> EntryPoint:
    frameworks = _frameworks(sources, file)
    # A main module often imports no framework and only calls another module. In that case, look for
    # a framework in the project's files that it imports.
    if not frameworks and type != "library":
        nearby = sorted(sources.inside.get(file, ()))
        frameworks = [found for other in nearby for found in _frameworks(sources, other)]
    if type == "cli":
        frameworks = [found for found in frameworks if found.role == "cli"]
    elif type == "library" and not _starts_a_framework(sources, file):
        frameworks = []
    best = min(frameworks, key=lambda found: _PROGRAMS.index(found.role), default=None)
    if best is None:
        return EntryPoint(type or "cli", file, None, description)
    return EntryPoint(best.role, file, best.name, description)


def _frameworks(sources: Sources, file: str) -> list[Framework]:
    imported = frameworks_of(sources.language.get(file, ""), sources.outside.get(file, ()))
    return [found for found in imported if found.role in _PROGRAMS]


def _starts_a_framework(sources: Sources, file: str) -> bool:
    if not _frameworks(sources, file):
        return False
    called = {name.rpartition(".")[2] for name in sources.related(file, "calls")}
    return stem_of(file) in _USUAL_NAMES or not _STARTS.isdisjoint(called)


def _declared(files: Sequence[str], manifests: Sequence[Manifest]) -> Iterator[tuple[str, ...]]:
    listed = set(files)
    for manifest in manifests:
        folder = posixpath.dirname(manifest.path)
        for type, target, description in manifest.entries:
            ways = _candidate_paths(target, manifest.language)
            paths = (posixpath.normpath(posixpath.join(folder, way)) for way in ways)
            if file := next((path for path in paths if path in listed), None):
                yield type, file, f"{description}, in {posixpath.basename(manifest.path)}"


def _candidate_paths(target: str, language: str) -> list[str]:
    nested = target.replace(".", "/")
    if language == "Python":
        endings = (".py", "/__init__.py")
        return [top + nested + ending for top in ("", "src/", "lib/") for ending in endings]
    if language == "Java":
        return [f"{top}{nested}.java" for top in ("src/main/java/", "src/", "")]
    if language == "JavaScript":  # a manifest names the built file, so look for its source too
        bare = re.sub(r"\.[cm]?js$", "", target.rstrip("/"))
        stems = (bare, _BUILT.sub(r"\1src/", bare, count=1), _BUILT.sub(r"\1", bare, count=1))
        return [target, *(stem + ending for stem in stems for ending in _SCRIPT_ENDINGS)]
    return [target]


def _in_code(sources: Sources) -> Iterator[tuple[str, ...]]:
    product = sorted(sources.product, key=lambda path: (path.count("/"), path))
    for file in product:
        if stem_of(file) == "__main__":
            yield "", file, "run with python -m"
        elif _has_main(sources, file):
            yield "", file, "has a main function"
        elif _starts_a_framework(sources, file):
            yield "", file, "sets up the application"
    packages = [file for file in product if stem_of(file) == "__init__"]
    for file in packages:
        is_outermost = file.count("/") == packages[0].count("/")
        if is_outermost and (len(sources.concepts[file]) > 1 or sources.inside[file]):
            yield "library", file, "the package"


def _has_main(sources: Sources, file: str) -> bool:
    if posixpath.basename(file) == "build.rs":
        return False
    type = "method" if sources.language[file] == "Java" else "function"
    return any(c.name == "main" and c.type == type for c in sources.concepts[file])
