"""Summarises a project on one page."""

from collections.abc import Callable, Sequence

from pps_sync.formats.projects.decisions import Decision
from pps_sync.formats.projects.notes import one_line
from pps_sync.formats.projects.sessions import WorkSession
from pps_sync.formats.projects.snapshot import Snapshot
from pps_sync.formats.tokens import cut_to_tokens

_NOTES, _TASKS, _LISTED = 5, 10, 8
_LINE_TOKENS = 60
_BRIEFING_TOKENS = 900


def brief(
    project: str,
    snapshot: Snapshot | None,
    work: WorkSession | None,
    decisions: Sequence[Decision],
    fits: Callable[[str], bool] = lambda text: cut_to_tokens(text, _BRIEFING_TOKENS) == text,
) -> str:
    """Describe a project's code, open tasks and recent decisions for an agent that starts work on
    it.

    `fits` says whether a text is short enough. The lines are shortened until it returns True, and
    the result is "" if it never does.
    """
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
    # Shorten the longest lines until the whole fits, so that no section has to be dropped.
    share = _LINE_TOKENS
    while share > 0:
        text = "\n".join(cut_to_tokens(one_line(line[:2000]), share) for line in lines)
        if fits(text):
            return text
        share -= share // 8 + 1
    return ""
