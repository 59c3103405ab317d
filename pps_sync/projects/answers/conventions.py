"""Selects a project's coding conventions (patterns) that are most relevant to a file or a
question.
"""

from posixpath import splitext

from pps_sync.formats.projects.snapshot import Pattern, Snapshot
from pps_sync.projects.answers.ranking import (
    Weights,
    rank,
    weigh,
)
from pps_sync.projects.learning.blueprint.files import Sources

_PATTERNS = 8


def languages(snapshot: Snapshot) -> dict[str, str]:
    """Map each source file to its language, in lower case."""
    sources = Sources(list(snapshot.files), snapshot.concepts)
    return {file: language.lower() for file, language in sources.language.items()}


def strongest_patterns(snapshot: Snapshot) -> list[Pattern]:
    return sorted(snapshot.patterns, key=lambda p: (-p.frequency * p.confidence, p.id))


def pattern_words(pattern: Pattern) -> Weights:
    about = " ".join([pattern.type, pattern.content["description"], *pattern.contexts])
    return weigh((about, 1), (" ".join(pattern.examples), 0.3))


def fitting_patterns(snapshot: Snapshot, question: str, focus_file: str) -> list[Pattern]:
    """Return up to `_PATTERNS` of a project's coding conventions (patterns) for an agent to follow
    while it works on `focus_file`.

    Conventions of other programming languages than that file's are left out. Those that share words
    with `question` come first. The rest are ordered by how many times the code follows them,
    multiplied by their confidence.
    """
    suffix = splitext(focus_file)[1]
    written_in = languages(snapshot)
    alike = {its for file, its in written_in.items() if splitext(file)[1] == suffix}
    others = set(written_in.values()) - alike if alike else set()
    patterns = [
        pattern
        for pattern in strongest_patterns(snapshot)
        if alike.intersection(pattern.contexts) or others.isdisjoint(pattern.contexts)
    ]
    named = [pattern for _, pattern in rank(question, patterns, pattern_words)]
    return list({pattern.id: pattern for pattern in [*named, *patterns]}.values())[:_PATTERNS]
