"""Selects the files, coding conventions, decisions and insights that are relevant to a task."""

from collections.abc import Sequence

import msgspec

from pps_sync.formats.projects.decisions import Decision
from pps_sync.formats.projects.insights import Insight
from pps_sync.formats.projects.snapshot import Pattern, Snapshot
from pps_sync.projects.answers.conventions import fitting_patterns
from pps_sync.projects.answers.ranking import (
    StartingFile,
    rank,
    starting_files,
    weigh,
    words,
)

_NOTES, _LISTED = 5, 8
_WORK = {
    "bugfix": "fix bug crash broken wrong fails",
    "test": "test coverage",
    "refactor": "refactor rename simplify extract",
}


class Advice(msgspec.Struct, frozen=True):
    """Holds the project knowledge that is relevant to a task. Each list has the best match
    first."""

    files: list[StartingFile]
    patterns: list[Pattern]
    decisions: list[Decision]
    insights: list[Insight]
    work_type: str  # bugfix, test, refactor or feature, as guessed from the question's words


def advise(
    question: str,
    current_file: str | None,
    snapshot: Snapshot | None,
    decisions: Sequence[Decision],
    insights: Sequence[Insight],
) -> Advice:
    files = starting_files(snapshot, question, _LISTED) if snapshot else []
    focus_file = current_file or (files[0].file if files else "")
    decided = rank(question, decisions, lambda d: weigh((f"{d.key} {d.value} {d.reasoning}", 1)))
    trusted = [insight for insight in insights if insight.status != "rejected"]
    noticed = rank(question, trusted, lambda insight: weigh((insight.text, 1)))
    asked = set(words(question))
    return Advice(
        files,
        fitting_patterns(snapshot, question, focus_file) if snapshot else [],
        [decision for _, decision in decided[:_NOTES]],
        [insight for _, insight in noticed[:_NOTES]],
        next((kind for kind, signs in _WORK.items() if asked & set(words(signs))), "feature"),
    )
