"""pps index, rebuild, watch and status."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    catch_stop_signals,
    count,
    folder_path,
    json_option,
    local_time,
    open_memory,
    print_json,
    residing,
    say,
)

if TYPE_CHECKING:
    from pps_sync.memory import IndexReport
    from pps_sync.reflect.record import ReflectionStatus

_no_vectors_option = click.option("--no-vectors", is_flag=True, help="Keywords and links only.")

_PROBLEMS_SHOWN, _REASONS_SHOWN = 20, 6


@click.command()
@_no_vectors_option
@json_option
def index(no_vectors: bool, as_json: bool) -> None:
    """Bring the indices up to date. Ctrl-C keeps the work done."""
    with open_memory() as memory:
        _report(memory.index(vectors=not no_vectors), as_json)


@click.command()
@_no_vectors_option
@click.option("--reembed", is_flag=True, help="Drop the cached vectors too.")
@json_option
def rebuild(no_vectors: bool, reembed: bool, as_json: bool) -> None:
    """Index the folder as it is now, from nothing."""
    with open_memory() as memory:
        _report(memory.rebuild(vectors=not no_vectors, reembed=reembed), as_json)


def _report(report: IndexReport, as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    line = f"{count(report.files, 'file')}, {report.changed:,} changed"
    line += f"; {count(report.embedded, 'text')} embedded"
    if report.vectors_pending:
        line += f"; {count(report.vectors_pending, 'vector')} still to make"
    if report.problems:
        line += f"; {count(report.problems, 'problem')}, see `pps status`"
    say(line)


@click.command()
@click.option("--poll", is_flag=True, help="Poll for changes, as network mounts need.")
@_no_vectors_option
@click.option(
    "--log-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write messages to this file, rotated at 1 MB.",
)
def watch(poll: bool, no_vectors: bool, log_file: Path | None) -> None:
    """Keep the indices current until Ctrl-C or SIGTERM."""
    if log_file:
        from pps_sync.home.service.log_file import LogFile

        # Never put back, so that the error which ends the command is logged too.
        sys.stderr = LogFile(log_file, outside=folder_path())
    signals = catch_stop_signals()

    def tell(paths: list[str]) -> None:
        when = "" if log_file else time.strftime("%H:%M:%S ")
        what = repr(paths[0]) if len(paths) == 1 else count(len(paths), "file")
        print(f"{when}indexed {what}", file=sys.stderr, flush=True)

    with residing(poll=poll, vectors=not no_vectors, on_change=tell) as residence:
        said = ""
        while not signals:
            card = residence.followed
            through = f" through process {card.pid}, until that ends" if card else ""
            line = f"Watching {residence.folder}{through}"
            if line != said and residence.is_watched():
                print(said := line, file=sys.stderr, flush=True)
            time.sleep(0.3 if said else 0.02)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what the folder holds, and every file or line that could not be read."""
    with open_memory() as memory:
        found = memory.status()
    if as_json:
        print_json(found)
        return
    held = [count(found.notes, "note"), count(found.events, "event"), count(found.facts, "fact")]
    vectors = f"{found.vectors_pending:,} to make" if found.vectors_pending else "current"
    lines = {
        "Folder": found.folder,
        "Device": found.device,
        "Holds": f"{', '.join(held)} in {count(found.files, 'file')}",
        "Not read": _unread(found.unread),
        "Namespaces": ", ".join(found.namespaces) or "none yet",
        "Vectors": f"{vectors} ({found.model_problem or f'model: {found.model}'})",
        "Learning": _learning(found.reflection),
        "Reflection": _reflection(found.reflection),
        "Conflicts": f"{found.conflicts}{'; see `pps conflicts`' * bool(found.conflicts)}",
        "Digest": found.digest,
        "Problems": f"{len(found.problems)}",
    }
    for label, value in lines.items():
        say(f"{label:<12}{value}")
    for problem in found.problems[:_PROBLEMS_SHOWN]:
        say(f"  {problem.path}{f':{problem.line}' if problem.line else ''}: {problem.message}")
    if len(found.problems) > _PROBLEMS_SHOWN:
        say(f"  and {len(found.problems) - _PROBLEMS_SHOWN} more: see `pps status --json`")


def _unread(counts: dict[str, int]) -> str:
    parts = [f"{why}: {number:,}" for why, number in counts.items()]
    listed = ", ".join(parts[:_REASONS_SHOWN]) + ", …" * (len(parts) > _REASONS_SHOWN)
    return f"{count(sum(counts.values()), 'file')} ({listed})" if counts else "none"


def _reflection(found: ReflectionStatus) -> str:
    line = f"{found.writer}, {'in the watcher' if found.in_watcher else 'by `pps reflect`'}"
    if waiting := [f"{job} {events:,}" for job, events in found.backlog.items() if events]:
        line += f"; events waiting: {', '.join(waiting)}"
    if failure := found.last_failure:
        line += f"\n  failed at {local_time(failure.t)}: {failure.message}"
    if found.paused_until and found.in_watcher:
        line += f"\n  paused until {local_time(found.paused_until)}; `pps reflect` tries now"
    return line


def _learning(found: ReflectionStatus) -> str:
    waiting = f"{count(found.conversations, 'conversation')} to learn from"
    if found.writer == "extractive":
        return f"off, with {waiting}; `pps setup --learn` turns it on"
    today, in_all = found.spent_today, found.spent_in_all
    return (
        f"{waiting}; today {today.calls} of {found.daily_calls} calls and about {today.tokens:,} "
        f"tokens; in all {count(in_all.calls, 'call')} and about {in_all.tokens:,} tokens"
    )
