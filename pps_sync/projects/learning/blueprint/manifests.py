"""Reads the dependencies and entry points in manifests such as package.json.

A manifest that cannot be parsed is skipped with a warning.
"""

import configparser
import logging
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec

from pps_sync.formats.text import decode_text
from pps_sync.projects.learning.blueprint.files import is_product

_LARGEST = 1 << 20
_REQUIREMENTS = re.compile(r"(?:^|/)(?:[\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$")
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:[\[(<>=!~;@#\\]|$)")
_FOR_DEVELOPMENT = re.compile(r"dev|test|doc|lint")
_SCRIPT_FILE = re.compile(r"[\w./-]+\.[cm]?[jt]sx?\b")
_JAVA_MAIN = re.compile(r"""mainClass(?:Name)?(?:\.set\(|\s*=)?\s*["']([\w.]+)["']""")
_GRADLE_DEPENDENCY = re.compile(r"""(\w+)[\s(]+(?:platform\()?["']([\w.-]+:[\w.-]+)""")

log = logging.getLogger("pps_sync")


class Declared(NamedTuple):
    type: str  # cli, library, or "" if the type must be worked out from the program's imports
    target: str  # a path from the manifest's folder, or the dotted name of a module or class
    description: str


class Manifest(msgspec.Struct):
    language: str
    tools: list[str]
    dependencies: list[str] = []
    for_development: list[str] = []
    entries: list[Declared] = []
    path: str = ""


def read_manifests(repo: Path, files: Sequence[str]) -> list[Manifest]:
    """Parse the manifests, shallowest first, skipping the manifests of tests, examples and
    fixtures."""
    found = []
    for path in sorted(filter(_reader_of, files), key=lambda path: (path.count("/"), path)):
        reader, full = _reader_of(path), repo / path
        try:
            if reader and is_product(path) and _is_small_file(full):
                manifest = reader(decode_text(full.read_bytes()).text)
                found.append(_placed(manifest, path))
        # A manifest may hold a value of any type in any place, so a reader can raise anything.
        except Exception as error:
            # Log only the exception's type, because its message may quote a line of the manifest
            # that holds a credential.
            reason = type(error).__name__
            log.warning("%s cannot be read (%s), so the blueprint does without it", path, reason)
    return found


def _is_small_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and path.stat().st_size <= _LARGEST


def _placed(manifest: Manifest, path: str) -> Manifest:
    manifest.path = path
    if _REQUIREMENTS.search(path) and _FOR_DEVELOPMENT.search(posixpath.basename(path)):
        manifest.dependencies, manifest.for_development = [], manifest.dependencies
    # Validate the types now, so that a non-text dependency or target cannot fail later code.
    return msgspec.convert(msgspec.to_builtins(manifest), Manifest)


def _reader_of(path: str) -> Callable[[str], Manifest] | None:
    if path.endswith(".txt") and _REQUIREMENTS.search(path):
        return lambda text: Manifest("Python", [], _required(text.splitlines()))
    return _READERS.get(posixpath.basename(path))


def _required(lines: Iterable[object]) -> list[str]:
    matches = (_REQUIREMENT.match(line) for line in lines if isinstance(line, str))
    return [found[1] for found in matches if found]


def _scripts(scripts: Iterable[tuple[str, object]]) -> list[Declared]:
    return [
        Declared("cli", target.partition(":")[0].strip(), f"the command {name.strip()}")
        for name, target in scripts
        if isinstance(target, str)
    ]


def _pyproject(text: str) -> Manifest:
    data = tomllib.loads(text)
    project, poetry = data.get("project", {}), data.get("tool", {}).get("poetry", {})
    backend = data.get("build-system", {}).get("build-backend", "")
    groups = [
        *project.get("optional-dependencies", {}).values(),
        *data.get("dependency-groups", {}).values(),
        *(group.get("dependencies", ()) for group in poetry.get("group", {}).values()),
        poetry.get("dev-dependencies", ()),
    ]
    needed = _required([*project.get("dependencies", ()), *poetry.get("dependencies", ())])
    scripts = project.get("scripts", {}) | project.get("gui-scripts", {})
    return Manifest(
        "Python",
        re.findall(r"^\w+", backend),
        [name for name in needed if name != "python"],
        [name for group in groups for name in _required(group)],
        _scripts((scripts | poetry.get("scripts", {})).items()),
    )


def _setup_cfg(text: str) -> Manifest:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(text)
    needed = config.get("options", "install_requires", fallback="").splitlines()
    extras = config.items("options.extras_require") if "options.extras_require" in config else []
    scripts = config.get("options.entry_points", "console_scripts", fallback="").splitlines()
    return Manifest(
        "Python",
        ["setuptools"] if "options" in config else [],
        _required(needed),
        _required(line for _, lines in extras for line in lines.splitlines()),
        _scripts(line.partition("=")[::2] for line in scripts if "=" in line),
    )


def _package_json(text: str) -> Manifest:
    data = msgspec.json.decode(text)
    commands = data.get("bin") or {}
    if isinstance(commands, str):
        commands = {data.get("name", commands): commands}
    entries = [Declared("cli", file, f"the command {name}") for name, file in commands.items()]
    for file in _SCRIPT_FILE.findall((data.get("scripts") or {}).get("start", "")):
        entries.append(Declared("", file, "run by the start script"))
    main = data.get("main") or _exported(data.get("exports")) or data.get("module") or "index.js"
    entries.append(Declared("library", main, "the package's main module"))
    return Manifest(
        "JavaScript",
        ["Node.js"],
        [*(data.get("dependencies") or ()), *(data.get("peerDependencies") or ())],
        list(data.get("devDependencies") or ()),
        entries,
    )


def _exported(exports: Any) -> str | None:
    while isinstance(exports, dict):
        keys = (".", "import", "default", "require")
        exports = next((exports[key] for key in keys if key in exports), None)
    return exports if isinstance(exports, str) else None


def _go_mod(text: str) -> Manifest:
    required = re.findall(r"^\s*(?:require\s+)?([\w.-]+\.\S+)\s+v\S+[ \t]*(.*)", text, re.MULTILINE)
    direct = [name for name, rest in required if "indirect" not in rest and "=>" not in rest]
    names = re.findall(r'(?m)^module\s+"?\S*?([^\s/"]+)(?:/v\d+)?"?\s*$', text)
    entries = [Declared("library", f"{name}.go", "the module's own package") for name in names]
    return Manifest("Go", ["Go modules"], direct, [], entries)


def _cargo(text: str) -> Manifest:
    data = tomllib.loads(text)
    entries = [
        Declared("", program["path"], f"the program {program.get('name', program['path'])}")
        for program in data.get("bin", ())
        if "path" in program
    ]
    entries.append(Declared("library", data.get("lib", {}).get("path", "src/lib.rs"), "the crate"))
    shared = data.get("workspace", {}).get("dependencies", ())
    needed = [*data.get("dependencies", ()), *shared]
    return Manifest("Rust", ["Cargo"], needed, list(data.get("dev-dependencies", ())), entries)


def _pom(text: str) -> Manifest:
    root, manifest = ElementTree.fromstring(text), Manifest("Java", ["Maven"])
    for node in root.iterfind("{*}dependencies/{*}dependency"):
        name = ":".join(
            node.findtext(f"{{*}}{tag}", "").strip() for tag in ("groupId", "artifactId")
        )
        is_for_tests = node.findtext("{*}scope") == "test"
        (manifest.for_development if is_for_tests else manifest.dependencies).append(name)
    for node in root.iterfind(".//{*}mainClass"):
        manifest.entries.append(Declared("", (node.text or "").strip(), "the main class"))
    return manifest


def _gradle(text: str) -> Manifest:
    text = re.sub(r"^\s*//.*", "", text, flags=re.MULTILINE)
    listed = _GRADLE_DEPENDENCY.findall(text)
    return Manifest(
        "Java",
        ["Gradle"],
        [name for use, name in listed if not use.startswith(("test", "classpath"))],
        [name for use, name in listed if use.startswith("test")],
        [Declared("", name, "the main class") for name in _JAVA_MAIN.findall(text)],
    )


def _cmake(text: str) -> Manifest:
    text = re.sub(r"#.*", "", text)
    entries = []
    for kind, arguments in re.findall(r"(?i)\badd_(executable|library)\s*\(([^()]*)\)", text):
        name, *rest = arguments.replace('"', " ").split() or [""]
        sources = [word for word in rest if re.search(r"\.(?:c|cc|cpp|cxx)$", word)]
        if sources:
            first = next((file for file in sources if "main." in file), sources[0])
            type = "library" if kind.lower() == "library" else ""
            entries.append(Declared(type, re.sub(r"^\$\{\w+\}/", "", first), f"the target {name}"))
    packages = re.findall(r"(?i)\bfind_package\s*\(\s*([\w-]+)", text)
    return Manifest("C", ["CMake"], packages, [], entries)


_READERS: dict[str, Callable[[str], Manifest]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "package.json": _package_json,
    "go.mod": _go_mod,
    "Cargo.toml": _cargo,
    "pom.xml": _pom,
    "build.gradle": _gradle,
    "build.gradle.kts": _gradle,
    "CMakeLists.txt": _cmake,
}
