"""Defines `pps project session`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    json_option,
    local_time,
    open_memory,
)
from pps_sync.cli.free_text import FreeTextCommand, TextCommand
from pps_sync.cli.projects.options import Words, print_either, project_option

if TYPE_CHECKING:
    from pps_sync.formats.projects.sessions import WorkSession

file_option = click.option(
    "--file", "files", multiple=True, help="A file that is being worked on; repeatable."
)
task_option = click.option("--task", "tasks", multiple=True, help="A task to add; repeatable.")


@click.group()
def session() -> None:
    """Track work sessions, to resume them on any device. A session has a feature, files and
    tasks."""


@session.command("show")
@project_option
@json_option
def show_session(name: str | None, as_json: bool) -> None:
    """Print the project's work session that is in progress."""
    with open_memory() as memory:
        work = memory.projects.session(project=name)
    print_either(as_json, work, _session_lines(work) if work else [], "No session is open.")


@session.command("list")
@project_option
@json_option
def list_sessions(name: str | None, as_json: bool) -> None:
    """List the project's work sessions, the most recently updated first."""
    with open_memory() as memory:
        found = memory.projects.sessions(project=name)
    print_either(as_json, found, (_session_lines(work)[0] for work in found), "No sessions.")


@session.command(cls=FreeTextCommand)
@click.argument("feature")
@file_option
@task_option
@project_option
@json_option
def start(feature: str, files: Words, tasks: Words, name: str | None, as_json: bool) -> None:
    """Start a new work session, and end the session in progress."""
    with open_memory() as memory:
        paths = _as_typed(files, name)
        work = memory.projects.start_session(feature, files=paths, tasks=tasks, project=name)
    print_either(as_json, work, _session_lines(work))


@session.command(cls=TextCommand)
@click.option("--feature", help="What the work is about.")
@file_option
@task_option
@click.option("--done", multiple=True, help="A task to mark done, or part of its text; repeatable.")
@project_option
@json_option
def update(
    feature: str | None, files: Words, tasks: Words, done: Words, name: str | None, as_json: bool
) -> None:
    """Change the work session in progress, or start a new session.

    Files given with --file replace the session's list of files.
    """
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
    print_either(as_json, work, _session_lines(work))


@session.command()
@project_option
@json_option
def end(name: str | None, as_json: bool) -> None:
    """End the project's work session that is in progress."""
    with open_memory() as memory:
        work = memory.projects.end_session(project=name)
    print_either(as_json, work, _session_lines(work))


def _session_lines(work: WorkSession) -> list[str]:
    ending = "still open" if work.ended is None else f"ended {local_time(work.ended)}"
    return [
        f"{work.feature or work.id} (started {local_time(work.started)}, {ending})",
        *(f"  {file}" for file in work.files),
        *(f"  [ ] {task}" for task in work.pending),
        *(f"  [x] {task}" for task in work.completed),
    ]


def _as_typed(files: Words, name: str | None) -> list[str]:
    """Resolve the paths given with --file against the working directory, where those files exist.

    With --project (`name`), the working directory may be outside that project, so the paths are
    left as typed.
    """
    return [os.path.abspath(f) if name is None and os.path.exists(f) else f for f in files]
