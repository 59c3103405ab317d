"""Learning networkx's installed source: agreement with Python's own parser, and speed."""

import ast
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import networkx

from benchmarks.measuring import PPS, Figure, device, median_seconds, run
from pps_sync.projects.learning.learn import learn_repository

_AST_KINDS = {ast.ClassDef: "class", ast.FunctionDef: "function", ast.AsyncFunctionDef: "function"}
_OUR_KINDS = {"class": "class", "function": "function", "method": "function"}


def agreement(repo: Path, cache: Path) -> Iterator[Figure]:
    """By file, name and kind; a name that is defined twice must be found twice."""
    expected = Counter(
        (file.relative_to(repo).as_posix(), node.name, _AST_KINDS[type(node)])
        for file in repo.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if type(node) in _AST_KINDS
    )
    snapshot = learn_repository(
        repo, project="networkx", device="benchmark", previous=None, cache=cache, now=0
    ).snapshot
    found = Counter(
        (concept.file, concept.name, _OUR_KINDS[concept.type])
        for concept in snapshot.concepts
        if concept.type in _OUR_KINDS
    )
    agreed = (found & expected).total()
    yield Figure("Source files", len(snapshot.files))
    yield Figure("Classes and functions, by ast", expected.total())
    yield Figure("Precision", agreed / found.total(), at_least=0.99)
    yield Figure("Recall", agreed / expected.total(), at_least=0.99)


def measure(scratch: Path) -> Iterator[Figure]:
    repo, folder = scratch / "networkx", scratch / "memory"
    installed = Path(networkx.__file__).parent
    shutil.copytree(installed, repo / "networkx", ignore=shutil.ignore_patterns("__pycache__"))
    folder.mkdir()
    yield from agreement(repo, scratch / "cache")
    env, command = device(folder, scratch / "home"), [PPS, "learn", str(repo)]
    first = run(command, env)
    yield Figure("First learn", first.seconds, "s", at_most=15)
    yield Figure("First learn, peak memory", first.peak_mb, "MB")
    yield Figure("Second learn, nothing changed", run(command, env).seconds, "s", at_most=1)
    yield Figure("Later ones, median", median_seconds([command] * 5, env), "s", at_most=1)
    written = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    yield Figure("Written to the folder", written / 1e6, "MB")
