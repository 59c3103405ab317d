"""Defines `pps index`, `pps rebuild` and `pps watch`."""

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
    open_memory,
    print_json,
    residing,
    say,
)

if TYPE_CHECKING:
    from pps_sync.memory import IndexReport

_no_vectors_option = click.option("--no-vectors", is_flag=True, help="Keywords and links only.")


@click.command()
@_no_vectors_option
@json_option
def index(no_vectors: bool, as_json: bool) -> None:
    """Bring the search indices up to date. After Ctrl-C, the next run continues the work."""
    with open_memory() as memory:
        _report(memory.index(vectors=not no_vectors), as_json)


@click.command()
@_no_vectors_option
@click.option("--reembed", is_flag=True, help="Drop the cached vectors too.")
@json_option
def rebuild(no_vectors: bool, reembed: bool, as_json: bool) -> None:
    """Discard the search indices, and build them again from the folder's files."""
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

        # Redirect stderr to the log file for the rest of the process, and never restore it, so that
        # an error which ends the command is logged too.
        sys.stderr = LogFile(log_file, outside=folder_path())
    signals = catch_stop_signals()

    def tell(paths: list[str]) -> None:
        when = "" if log_file else time.strftime("%H:%M:%S ")
        what = repr(paths[0]) if len(paths) == 1 else count(len(paths), "file")
        print(f"{when}indexed {what}", file=sys.stderr, flush=True)

    with residing(poll=poll, vectors=not no_vectors, on_change=tell) as host:
        said = ""
        while not signals:
            resident = host.followed
            through = f" through process {resident.pid}, until that ends" if resident else ""
            line = f"Watching {host.folder}{through}"
            if line != said and host.is_watched():
                print(said := line, file=sys.stderr, flush=True)
            time.sleep(0.3 if said else 0.02)
