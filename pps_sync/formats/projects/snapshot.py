"""Defines the code snapshot: the symbols, conventions and overview that `pps learn` extracts from a
repository.

Every path in it is relative to the repository and uses `/`.
"""

from typing import Any

import msgspec


class Change(msgspec.Struct, frozen=True):
    t: int
    change: str  # added, modified or moved


class Concept(msgspec.Struct, omit_defaults=True):
    # derived from the file, qualified name, type and occurrence, so that it survives a move to
    # another line
    id: str
    name: str
    qualified_name: str
    type: str  # module, class, function, method, interface, struct, enum, type, constant, ...
    file: str
    start: int  # lines, from 1, both included
    end: int
    confidence: float
    digest: str  # a hash of its source text, to detect changes
    signature: str = ""
    summary: str = ""  # the first line of its documentation
    # Maps "contains", "imports", "calls" and "inherits" to concept ids, or to plain names for
    # targets outside the project.
    relations: dict[str, list[str]] = {}
    history: list[Change] = []  # the first entry records when the symbol was added


class Pattern(msgspec.Struct):
    id: str
    type: str  # naming, testing or structure
    content: dict[str, Any]  # always has `description`
    frequency: int
    contexts: list[str]
    examples: list[str]
    confidence: float
    created: int = 0
    last_seen: int = 0


class EntryPoint(msgspec.Struct):
    type: str  # web, api, cli, worker or library
    file: str
    framework: str | None = None
    description: str = ""


class KeyDirectory(msgspec.Struct):
    path: str
    type: str
    file_count: int


class Feature(msgspec.Struct):
    name: str
    primary_files: list[str]
    related_files: list[str]


class Blueprint(msgspec.Struct):
    languages: dict[str, int]  # the number of files in each language
    stack: list[str]
    architecture: str
    entry_points: list[EntryPoint]
    key_directories: list[KeyDirectory]
    features: list[Feature]


class Snapshot(msgspec.Struct, kw_only=True):
    format: int = 1
    project: str
    device: str
    learned: int  # when `pps learn` last found a change
    remote: str | None = None  # as host/owner/name, never with credentials
    branch: str | None = None
    commit: str | None = None
    files: dict[str, str]  # the digest of each source file
    skipped: dict[str, int]  # the number of skipped files, by reason
    blueprint: Blueprint
    patterns: list[Pattern]
    concepts: list[Concept]
    removed: list[Concept] = []  # recently removed concepts, each with its last change
