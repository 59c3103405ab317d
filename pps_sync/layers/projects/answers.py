"""What a project's snapshot and notes say about a question. Nothing here reads a file."""

from collections.abc import Sequence
from posixpath import splitext

import msgspec

from pps_sync.formats.project_notes import Decision, Insight, WorkSession, one_line
from pps_sync.formats.snapshot import Concept, Pattern, Snapshot
from pps_sync.formats.tokens import cut_to_tokens
from pps_sync.layers.projects.answers_ranking import (
    StartingFile,
    Weights,
    rank,
    starting_files,
    weigh,
    words,
)
from pps_sync.layers.projects.learning.blueprint_files import Sources

_PATTERNS, _NOTES, _TASKS, _LISTED = 8, 5, 10, 8
_LINE_TOKENS = 60
_BRIEFING_TOKENS = 900
_WORK = {
    "bugfix": "fix bug crash broken wrong fails",
    "test": "test coverage",
    "refactor": "refactor rename simplify extract",
}


class Symbols(msgspec.Struct, frozen=True):
    symbols: list[Concept]  # their relations give names, not ids
    total: int


class Advice(msgspec.Struct, frozen=True):
    """What bears on a piece of work, best first."""

    files: list[StartingFile]
    patterns: list[Pattern]
    decisions: list[Decision]
    insights: list[Insight]
    work_type: str  # bugfix, test, refactor or feature, from the question's words


def find_symbols(snapshot: Snapshot, query: str, type: str | None, limit: int) -> Symbols:
    """Those whose name holds `query` in any case, the closest first."""
    wanted = query.strip().casefold()
    found = [
        concept
        for concept in snapshot.concepts
        if wanted in (concept.qualified_name if "." in wanted else concept.name).casefold()
        and (not type or concept.type == type.lower())
    ]
    if wanted:
        found.sort(key=lambda concept: (len(concept.name), concept.type == "module"))
    names = {concept.id: concept.qualified_name for concept in snapshot.concepts}

    def readable(concept: Concept) -> Concept:
        named = {how: [names.get(id, id) for id in ids] for how, ids in concept.relations.items()}
        return msgspec.structs.replace(concept, relations=named)

    return Symbols([readable(concept) for concept in found[:limit]], len(found))


def languages(snapshot: Snapshot) -> dict[str, str]:
    """Of each source file, in lower case."""
    sources = Sources(list(snapshot.files), snapshot.concepts)
    return {file: language.lower() for file, language in sources.language.items()}


def strongest_patterns(snapshot: Snapshot) -> list[Pattern]:
    return sorted(snapshot.patterns, key=lambda p: (-p.frequency * p.confidence, p.id))


def pattern_words(pattern: Pattern) -> Weights:
    about = " ".join([pattern.type, pattern.content["description"], *pattern.contexts])
    return weigh((about, 1), (" ".join(pattern.examples), 0.3))


def advise(
    question: str,
    current_file: str | None,
    snapshot: Snapshot | None,
    decisions: Sequence[Decision],
    insights: Sequence[Insight],
) -> Advice:
    files = starting_files(snapshot, question, _LISTED) if snapshot else []
    in_hand = current_file or (files[0].file if files else "")
    decided = rank(question, decisions, lambda d: weigh((f"{d.key} {d.value} {d.reasoning}", 1)))
    trusted = [insight for insight in insights if insight.status != "rejected"]
    noticed = rank(question, trusted, lambda insight: weigh((insight.text, 1)))
    asked = set(words(question))
    return Advice(
        files,
        _fitting_patterns(snapshot, question, in_hand) if snapshot else [],
        [decision for _, decision in decided[:_NOTES]],
        [insight for _, insight in noticed[:_NOTES]],
        next((kind for kind, signs in _WORK.items() if asked & set(words(signs))), "feature"),
    )


def _fitting_patterns(snapshot: Snapshot, question: str, in_hand: str) -> list[Pattern]:
    """Of the file's language: those that the question names, then the strongest."""
    suffix = splitext(in_hand)[1]
    alike = {its for file, its in languages(snapshot).items() if splitext(file)[1] == suffix}
    patterns = [
        pattern
        for pattern in strongest_patterns(snapshot)
        if not alike or alike.intersection(pattern.contexts)
    ]
    named = [pattern for _, pattern in rank(question, patterns, pattern_words)]
    return list({pattern.id: pattern for pattern in [*named, *patterns]}.values())[:_PATTERNS]


def brief(
    project: str, snapshot: Snapshot | None, work: WorkSession | None, decisions: Sequence[Decision]
) -> str:
    """A page at most, for an agent that starts work."""
    lines = [f"# Project {project}"]
    if snapshot:
        plan = snapshot.blueprint
        facts = {
            "Stack": plan.stack,
            "Architecture": [plan.architecture] if plan.architecture else [],
            "Entry points": [f"{entry.file} ({entry.type})" for entry in plan.entry_points],
            "Key directories": [directory.path for directory in plan.key_directories],
            "Features": [feature.name for feature in plan.features],
        }
        lines += [f"{name}: {', '.join(some[:_LISTED])}" for name, some in facts.items() if some]
    if work:
        lines.append(f"Open work: {work.feature or 'unnamed'}")
        lines += [f"Files: {', '.join(work.files[:_LISTED])}"] if work.files else []
        lines += [f"- [ ] {task}" for task in work.pending[:_TASKS]]
        lines += [f"and {more} more tasks"] if (more := len(work.pending) - _TASKS) > 0 else []
    if decisions:
        lines.append("Recent decisions:")
        lines += [
            f"- {d.key}: {d.value}" + (f" ({d.reasoning})" if d.reasoning else "")
            for d in decisions[:_NOTES]
        ]
    # Long lines give way to each other, so that no part is left out whole.
    share = _LINE_TOKENS
    while True:
        text = "\n".join(cut_to_tokens(one_line(line[:2000]), share) for line in lines)
        if cut_to_tokens(text, _BRIEFING_TOKENS) == text:
            return text
        share -= share // 8 + 1
