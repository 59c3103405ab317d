"""pps learn and pps project."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    count,
    json_option,
    local_time,
    open_memory,
    print_json,
    say,
    text_or_stdin,
)
from pps_sync.cli.free_text import FreeTextCommand, TextCommand

if TYPE_CHECKING:
    from pps_sync.formats.project_notes import Decision, Insight, WorkSession

Words = tuple[str, ...]

project_option = click.option(
    "--project", "name", help="A project's name or repository. Else the working directory's."
)
limit_option = click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=10, show_default=True, help="How many."
)
file_option = click.option("--file", "files", multiple=True, help="A file in hand; repeatable.")
task_option = click.option("--task", "tasks", multiple=True, help="A task to add; repeatable.")


def _print(as_json: bool, value: object, lines: Iterable[str], empty: str = "") -> None:
    if as_json:
        print_json(value)
    else:
        say("\n".join(lines) or empty)


def _session_lines(work: WorkSession) -> list[str]:
    ending = "still open" if work.ended is None else f"ended {local_time(work.ended)}"
    return [
        f"{work.feature or work.id} (started {local_time(work.started)}, {ending})",
        *(f"  {file}" for file in work.files),
        *(f"  [ ] {task}" for task in work.pending),
        *(f"  [x] {task}" for task in work.completed),
    ]


def _decision_lines(decision: Decision) -> list[str]:
    return [
        f"{decision.key}: {decision.value}",
        *([f"  because: {decision.reasoning}"] if decision.reasoning else []),
        *(f"  was: {old.value} ({local_time(old.made) or 'undated'})" for old in decision.earlier),
    ]


def _insight_lines(found: Insight) -> list[str]:
    return [
        f"{found.id}  {found.status}  {found.type}  {found.confidence:.0%}  {found.agent}",
        f"  {found.text}",
        *([f"  its note: {found.promoted}"] if found.promoted else []),
    ]


def _as_typed(files: Words, name: str | None) -> list[str]:
    """Inside the repository, a file that exists is meant from the working directory."""
    return [os.path.abspath(f) if name is None and os.path.exists(f) else f for f in files]


@click.command(cls=TextCommand)
@click.argument("repo", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--name", help="The project's name. Else from the git remote, else the folder.")
@click.option("--force", is_flag=True, help="Parse unchanged files too.")
@json_option
def learn(repo: Path, name: str | None, force: bool, as_json: bool) -> None:
    """Learn a repository's symbols, patterns and blueprint."""
    with open_memory() as memory:
        report = memory.projects.learn(repo, name=name, force=force)
    sizes = f"{count(report.concepts, 'symbol')} in {count(report.files, 'file')}"
    outcome = f"{report.parsed:,} parsed" if report.is_changed else "nothing changed"
    skipped = (f"Skipped {number:,}: {why}" for why, number in report.skipped.items())
    _print(as_json, report, [f"{report.project}: {sizes}; {outcome}.", *skipped])


@click.group()
def project() -> None:
    """What is known of a codebase: blueprint, work, decisions and insights."""


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects."""
    with open_memory() as memory:
        found = [memory.projects.show(name) for name in memory.projects.names()]
    rows = [{"name": p.name, "learned": p.learned, "remote": p.remote} for p in found]
    lines = (f"{local_time(p.learned) or 'never learned':16}  {p.name}" for p in found)
    _print(as_json, rows, lines, "No projects yet; run `pps learn REPO`.")


@project.command(cls=TextCommand)
@click.argument("which", metavar="[PROJECT]", required=False)
@project_option
@json_option
def show(which: str | None, name: str | None, as_json: bool) -> None:
    """Print the blueprint, the open work and the recent decisions."""
    with open_memory() as memory:
        found = memory.projects.show(which or name)
        _print(as_json, found, [] if as_json else [memory.projects.briefing(found.name)])


@project.command(cls=FreeTextCommand)
@click.argument("query", default="")
@click.option("--type", "kind", help="Only this type, such as class or function.")
@limit_option
@project_option
@json_option
def symbols(query: str, kind: str | None, limit: int, name: str | None, as_json: bool) -> None:
    """Find symbols by part of their name."""
    with open_memory() as memory:
        found = memory.projects.symbols(query, type=kind, limit=limit, project=name)
    lines = [f"{s.file}:{s.start}  {s.type} {s.qualified_name}" for s in found.symbols]
    more = [f"and {found.total - limit:,} more; raise -n"] if found.total > limit else []
    _print(as_json, found.symbols, lines + more, "No symbol matches.")


@project.command()
@project_option
@json_option
def patterns(name: str | None, as_json: bool) -> None:
    """List the conventions counted in the code."""
    with open_memory() as memory:
        found = memory.projects.patterns(project=name)
    lines = (f"{p.frequency:6,} {p.confidence:4.0%}  {p.content['description']}" for p in found)
    _print(as_json, found, lines, "No patterns were found.")


@project.command(cls=FreeTextCommand)
@click.argument("task", nargs=-1, required=True)
@limit_option
@project_option
@json_option
def where(task: Words, limit: int, name: str | None, as_json: bool) -> None:
    """Rank the files in which to start a task."""
    with open_memory() as memory:
        found = memory.projects.where(" ".join(task), limit=limit, project=name)
    lines = (f"{f.score:.2f}  {f.file}  {', '.join(f.symbols)}".rstrip() for f in found)
    _print(as_json, found, lines, "Nothing matches; try other words.")


@project.command(cls=FreeTextCommand)
@click.argument("key")
@click.argument("value")
@click.option("--why", "--reasoning", "reasoning", default="", help="The reasoning.")
@project_option
@json_option
def decide(key: str, value: str, reasoning: str, name: str | None, as_json: bool) -> None:
    """Record a decision. An earlier value of the key is kept in its file."""
    with open_memory() as memory:
        made = memory.projects.decide(key, value, reasoning=reasoning, project=name)
    _print(as_json, made, [made.path])


@project.command()
@project_option
@json_option
def decisions(name: str | None, as_json: bool) -> None:
    """List the decisions, newest first."""
    with open_memory() as memory:
        found = memory.projects.decisions(project=name)
    _print(as_json, found, (line for d in found for line in _decision_lines(d)), "No decisions.")


@project.group()
def session() -> None:
    """Keep a piece of work and its tasks, to resume on any device."""


@session.command("show")
@project_option
@json_option
def show_session(name: str | None, as_json: bool) -> None:
    """Print the open session."""
    with open_memory() as memory:
        work = memory.projects.session(project=name)
    _print(as_json, work, _session_lines(work) if work else [], "No session is open.")


@session.command("list")
@project_option
@json_option
def list_sessions(name: str | None, as_json: bool) -> None:
    """List the sessions, the latest updated first."""
    with open_memory() as memory:
        found = memory.projects.sessions(project=name)
    _print(as_json, found, (_session_lines(work)[0] for work in found), "No sessions.")


@session.command(cls=FreeTextCommand)
@click.argument("feature")
@file_option
@task_option
@project_option
@json_option
def start(feature: str, files: Words, tasks: Words, name: str | None, as_json: bool) -> None:
    """Start a session, and end the open one."""
    with open_memory() as memory:
        paths = _as_typed(files, name)
        work = memory.projects.start_session(feature, files=paths, tasks=tasks, project=name)
    _print(as_json, work, _session_lines(work))


@session.command(cls=TextCommand)
@click.option("--feature", help="What the work is about.")
@file_option
@task_option
@click.option("--done", multiple=True, help="A task to tick, or part of its text; repeatable.")
@project_option
@json_option
def update(
    feature: str | None, files: Words, tasks: Words, done: Words, name: str | None, as_json: bool
) -> None:
    """Change the open session, or start one. Files replace those that it lists."""
    if feature is None and not (files or tasks or done):
        raise click.UsageError("Give --feature, --file, --task or --done.")
    with open_memory() as memory:
        work = memory.projects.update_session(
            feature=feature,
            files=_as_typed(files, name) or None,
            add=tasks,
            done=done,
            project=name,
        )
    _print(as_json, work, _session_lines(work))


@session.command()
@project_option
@json_option
def end(name: str | None, as_json: bool) -> None:
    """End the open session."""
    with open_memory() as memory:
        work = memory.projects.end_session(project=name)
    _print(as_json, work, _session_lines(work))


@project.group()
def insight() -> None:
    """Add, validate and reject insights."""


@insight.command(cls=FreeTextCommand)
@click.argument("content")
@click.option("--type", "kind", default="best_practice", show_default=True, help="Its type.")
@click.option("--confidence", type=float, default=1.0, show_default=True, help="From 0 to 1.")
@click.option("--agent", default="person", show_default=True, help="Who noticed it.")
@click.option("--impact", help="What it would change.")
@project_option
@json_option
def add(
    content: str,
    kind: str,
    confidence: float,
    agent: str,
    impact: str | None,
    name: str | None,
    as_json: bool,
) -> None:
    """Add a pending insight. With - as CONTENT, it is read from stdin."""
    text, effect = text_or_stdin(content), {"description": impact} if impact else None
    with open_memory() as memory:
        added = memory.projects.add_insight(
            kind, text, confidence=confidence, agent=agent, impact=effect, project=name
        )
    _print(as_json, added, [added.id])


@insight.command("list")
@click.option("--status", help="pending, validated or rejected. Else all but the rejected.")
@project_option
@json_option
def list_insights(status: str | None, name: str | None, as_json: bool) -> None:
    """List the insights, newest first."""
    with open_memory() as memory:
        found = memory.projects.insights(status=status, project=name)
    _print(as_json, found, (line for i in found for line in _insight_lines(i)), "No insights.")


@insight.command()
@click.argument("id")
@project_option
@json_option
def validate(id: str, name: str | None, as_json: bool) -> None:
    """Accept an insight, which becomes a note in knowledge/. The end of its ID is enough."""
    with open_memory() as memory:
        found = memory.projects.validate_insight(id, project=name)
    _print(as_json, found, _insight_lines(found))


@insight.command()
@click.argument("id")
@project_option
@json_option
def reject(id: str, name: str | None, as_json: bool) -> None:
    """Keep an insight out of answers. Its note goes too, unless it was changed."""
    with open_memory() as memory:
        found = memory.projects.reject_insight(id, project=name)
    _print(as_json, found, _insight_lines(found))
