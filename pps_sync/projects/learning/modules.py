"""Finds the files of the repository that an import names."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from posixpath import basename, dirname, join, normpath

from pps_sync.projects.learning.outline import family_of

_JS_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_RUST_ROOTS = ("lib.rs", "main.rs", "mod.rs")


class Modules:
    def __init__(self, files: Collection[str], go_modules: Mapping[str, str], project: str) -> None:
        """Index the files. `go_modules` maps each module path in a go.mod to its folder."""
        self._files = files
        self._go_modules = go_modules
        self._project = project
        self._found: dict[tuple[str, str], list[str]] = {}
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._packages: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._java_folders: dict[str, set[str]] = defaultdict(set)
        for file in files:
            self._packages[family_of(file), dirname(file)].append(file)
            for ending in _endings(file):
                self._by_ending[ending].append(file)
            if file.endswith(".java"):
                for ending in _endings(dirname(file)):
                    self._java_folders[ending].add(dirname(file))

    def find(self, source: str, importer: str) -> list[str]:
        """Return the imported file, all files of a Go or Java package, or [] if it is external."""
        if (source, importer) not in self._found:
            finder = {
                "python": self._python,
                "javascript": self._javascript,
                "go": self._go,
                "rust": self._rust,
                "java": self._java,
                "c": self._c,
            }[family_of(importer)]
            self._found[source, importer] = finder(source, importer)
        return self._found[source, importer]

    def package_of(self, file: str) -> list[str]:
        """Return the files in this file's Go or Java package, whose names need no import."""
        family = family_of(file)
        return self._packages[family, dirname(file)] if family in ("go", "java") else []

    def _first(self, *paths: str) -> list[str]:
        return [path for path in map(normpath, paths) if path in self._files][:1]

    def _python(self, source: str, importer: str) -> list[str]:
        name = source.lstrip(".")
        path = name.replace(".", "/")
        top, _, rest = path.partition("/")
        if dots := len(source) - len(name):
            return self._python_at(join(dirname(importer), *[".."] * (dots - 1), path))
        if top == self._project and "__init__.py" in self._files:
            return self._python_at(rest)
        found = []
        for ending in (f"{path}/__init__.py", f"{path}.py"):
            for file in self._by_ending.get(ending, ()):
                root = file.removesuffix(ending)
                is_on_path = importer.startswith(root) or root.endswith(("src/", "lib/"))
                is_package = f"{root}{top}/__init__.py" in self._files
                if (is_on_path or is_package) and f"{root}__init__.py" not in self._files:
                    found.append(file)
        return _nearest(found, importer)

    def _python_at(self, path: str) -> list[str]:
        return self._first(join(path, "__init__.py"), f"{path}.py", f"{path}.pyi")

    def _javascript(self, source: str, importer: str) -> list[str]:
        if source.startswith(("@/", "~/")):  # the usual aliases of the source folder
            path = join(importer.rpartition("src/")[0], "src", source[2:])
        elif source.startswith("."):
            path = normpath(join(dirname(importer), source))
        else:
            return []
        # TypeScript imports `a.ts` as `a.js`.
        compiled = [posixpath.splitext(path)[0]] if path.endswith(_JS_ENDINGS) else []
        stems = (*compiled, path, f"{path}/index")
        return self._first(path, *(stem + ending for stem in stems for ending in _JS_ENDINGS))

    def _go(self, source: str, importer: str) -> list[str]:
        for module in sorted(self._go_modules, key=len, reverse=True):
            if f"{source}/".startswith(f"{module}/"):
                folder = (self._go_modules[module] + source.removeprefix(module)).strip("/")
                files = self._packages.get(("go", folder), [])
                return [file for file in files if not file.endswith("_test.go")]
        return []

    def _rust(self, source: str, importer: str) -> list[str]:
        is_root = basename(importer) in _RUST_ROOTS
        path = dirname(importer) if is_root else importer.removesuffix(".rs")
        for part in source.split("."):
            if part == "crate":
                path = dirname(importer)
                while path and not self._first(join(path, "lib.rs"), join(path, "main.rs")):
                    path = dirname(path)
            elif part != "self":
                path = dirname(path) if part == "super" else join(path, part)
        return self._first(f"{path}.rs", *(join(path, root) for root in _RUST_ROOTS))

    def _java(self, source: str, importer: str) -> list[str]:
        path = source.replace(".", "/")
        folders = sorted(self._java_folders.get(path, ()))
        package = [file for folder in folders for file in self._packages["java", folder]]
        return _nearest(self._by_ending.get(f"{path}.java", []), importer) or package

    def _c(self, source: str, importer: str) -> list[str]:
        beside = self._first(join(dirname(importer), source))
        return beside or _nearest(self._by_ending.get(source, []), importer)


def _endings(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]


def _nearest(files: list[str], importer: str) -> list[str]:
    """Return the file that shares the longest path with the importer, or [] if there is a tie."""
    shared = [len(posixpath.commonpath([file, importer])) for file in files]
    most = max(shared, default=0)
    return [files[shared.index(most)]] if shared.count(most) == 1 else []
