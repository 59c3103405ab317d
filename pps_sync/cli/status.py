"""Defines `pps status`, and the summary with which `pps setup` ends."""

from __future__ import annotations

from textwrap import shorten
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import count, json_option, local_time, open_memory, print_json, say
from pps_sync.formats.events import DEFAULT_NAMESPACE

if TYPE_CHECKING:
    from pps_sync.health.clients import ClientStatus
    from pps_sync.health.overview import Overview, ProjectCounts
    from pps_sync.health.status import Status
    from pps_sync.reflect.record import ReflectionStatus

Rows = dict[str, list[str]]  # the lines under each label; a label with none is left out

_PROJECTS_SHOWN, _LESSONS_SHOWN, _PROBLEMS_SHOWN, _REASONS_SHOWN = 5, 3, 20, 6
_STATES = {  # how to show a client's state; any other state is a fault
    "connected": "connected",
    "set up": "set up",
    "not connected": "not connected; see `pps setup {}`",
    "another folder": "connected to another folder; see `pps setup {}`",
}
_JOBS = {
    "distil": "to read for facts",
    "summary": "to summarise",
    "crystal": "to add to a persona's long-term summary",
}


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show projects, lessons, connected agents, pending work and unreadable files."""
    with open_memory() as memory:
        found = memory.status()
        if as_json:
            print_json(found)
            return
        overview, clients = memory.overview(), memory.clients()
    stored = {"note": found.notes, "logged event": found.events, "fact": found.facts}
    held = ", ".join(count(number, noun) for noun, number in stored.items() if number)
    _show_rows(
        {
            "Folder": [found.folder],
            "Device": [found.device],
            "Agents": [*map(_client, clients)] or ["none found; see `pps setup`"],
            **_overview_rows(overview),
            "Learning": _learning(found.reflection),
            "Waiting": _waiting(found) or ["nothing"],
            "Files": [f"{found.files:,}" + f" ({held})" * bool(held)],
            "Not read": _unread(found.unread),
            "Namespaces": _namespaces(found.namespaces),
            "Digest": [f"{found.digest} (the same on every device that is in sync)"],
            "Conflicts": [f"{found.conflicts}; see `pps conflicts`" if found.conflicts else "none"],
            "Problems": [str(len(found.problems) or "none (`pps doctor` checks more)")],
        }
    )
    for problem in found.problems[:_PROBLEMS_SHOWN]:
        say(f"  {problem.path}{f':{problem.line}' if problem.line else ''}: {problem.message}")
    if len(found.problems) > _PROBLEMS_SHOWN:
        say(f"  and {len(found.problems) - _PROBLEMS_SHOWN} more: see `pps status --json`")


def show_findings(ns: str) -> None:
    """Print the last part of `pps setup`: what the memory now holds, and commands to try."""
    with open_memory() as memory:
        overview, lessons = memory.overview(), memory.lessons.list(ns=ns)
    say("\nIn your memory now", bold=True)
    rows = _overview_rows(overview)
    rows["Lessons"] += [f"- {shorten(one.text, 80)}" for one in lessons[:_LESSONS_SHOWN]]
    _show_rows(rows)
    tries = {'pps remember "Ask before you push"': "saves a rule for the project that you are in"}
    if overview.conversations:
        tries['pps search "failing test"'] = "searches your earlier conversations"
    tries["pps told"] = "shows what an agent was told, once you have started one"
    say("\nTry this", bold=True)
    for command, effect in tries.items():
        say(f"  {command:<37}{effect}")


def _show_rows(rows: Rows) -> None:
    """Print each label with its lines in a column beside it."""
    for label, lines in rows.items():
        for number, line in enumerate(lines):
            say(f"{'' if number else label:<15}{line}")


def _overview_rows(overview: Overview) -> Rows:
    """Describe the projects, the lessons and the conversations."""
    projects = [*map(_project, overview.projects[:_PROJECTS_SHOWN])]
    if (more := len(overview.projects) - len(projects)) > 0:
        projects.append(f"and {more:,} more")
    lessons = 'none yet; `pps remember "…"` saves one'
    if overview.lessons:
        everywhere = overview.lessons_for_everywhere
        lessons = f"{overview.lessons:,}" + f" ({everywhere:,} for everywhere)" * bool(everywhere)
        lessons += "; `pps lessons` lists them"
    return {
        "Projects": projects or ["none yet"],
        "Conversations": [f"{overview.conversations:,}" if overview.conversations else "none yet"],
        "Lessons": [lessons],
    }


def _project(project: ProjectCounts) -> str:
    conversations = count(project.conversations, "conversation")
    return f"{project.name}: {count(project.lessons, 'lesson')}, {conversations}"


def _client(found: ClientStatus) -> str:
    from pps_sync.agents.setup.connectable import connectable

    title = connectable(found.client).CLIENT.title
    if found.state == "connected" and found.hook_last_ran:
        return f"{title}: connected, last used {local_time(found.hook_last_ran)}"
    state = _STATES.get(found.state, f"{found.state}; see `pps doctor`")
    return f"{title}: {state.format(found.client)}"


def _learning(found: ReflectionStatus) -> list[str]:
    """Say whether an LLM writes lessons, what that has cost, and whether it has failed."""
    if found.writer == "extractive":
        lines = ["off; `pps setup --learn` has your agent's model write lessons"]
    else:
        today, in_all = found.spent_today, found.spent_in_all
        writer = "your own agents" if found.writer == "agent" else found.writer
        when = "in the background" if found.in_watcher else "when you run `pps reflect`"
        lines = [
            f"on, through {writer}, {when}",
            f"today {today.calls} of {found.daily_calls} calls and about {today.tokens:,} tokens; "
            f"in all {count(in_all.calls, 'call')} and about {in_all.tokens:,} tokens",
        ]
    if failure := found.last_failure:
        lines.append(f"failed at {local_time(failure.t)}: {failure.message}")
    if found.paused_until and found.in_watcher:
        lines.append(f"paused until {local_time(found.paused_until)}; `pps reflect` tries now")
    return lines


def _waiting(found: Status) -> list[str]:
    """List the work that is not done yet, each with the command that does it now."""
    lines, reflection = [], found.reflection
    if reflection.conversations:
        is_off = reflection.writer == "extractive"
        remedy = ", once learning is on" if is_off else " (`pps reflect`)"
        lines.append(f"{count(reflection.conversations, 'conversation')} to learn from{remedy}")
    lines += [
        f"{count(reflection.backlog[job], 'logged event')} {work} (`pps reflect`)"
        for job, work in _JOBS.items()
        if reflection.backlog.get(job)
    ]
    if found.vectors_pending:
        texts = count(found.vectors_pending, "text")
        lines.append(f"{texts} to index for search by meaning (`pps index`)")
    if found.model_problem:
        lines.append(f"search by meaning needs its model: {found.model_problem}")
    return lines


def _unread(counts: dict[str, int]) -> list[str]:
    parts = [f"{why}: {number:,}" for why, number in counts.items()]
    listed = ", ".join(parts[:_REASONS_SHOWN]) + ", …" * (len(parts) > _REASONS_SHOWN)
    return [f"{count(sum(counts.values()), 'file')} ({listed})"] if counts else []


def _namespaces(names: list[str]) -> list[str]:
    """Name the namespaces, unless the folder uses only the default one."""
    if set(names) <= {DEFAULT_NAMESPACE}:
        return []
    return [f"{', '.join(names)} (memories that are kept apart; `--ns` chooses one)"]
