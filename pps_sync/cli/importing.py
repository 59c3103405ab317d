"""Defines `pps import`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import json_option, open_memory, print_json, say
from pps_sync.errors import PpsError

if TYPE_CHECKING:
    from pps_sync.transfer.importers.report import Counts, ImportReport


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--ns", help="Namespace. Else the one that the source names, else personal.")
@click.option("--dry-run", is_flag=True, help="Read and count, but write nothing.")
@json_option
def import_(path: Path, ns: str | None, dry_run: bool, as_json: bool) -> None:
    """Bring in another system's memory, conversations or notes. Safe to repeat.

    PATH is a PPS install or database, an Unseen folder, in-memoria.db, the history of Claude Code,
    Codex, Gemini CLI, OpenCode or Cursor, a Claude or ChatGPT export, the MCP memory server's
    JSONL, or Markdown. The source is never changed.
    """
    with open_memory() as memory:
        report = memory.import_from(path, ns=ns, dry_run=dry_run)
    if as_json:
        print_json(report)
    else:
        _show(report)
    if report.unknown:
        raise PpsError(
            f"a part of {path}, such as {report.unknown[0]}, is in a format that this version does "
            "not know, and was left out; keep it, and import it again after upgrading pps-sync"
        )


def _show(report: ImportReport) -> None:
    names = report.namespaces
    into = f"; namespace{'s' * (len(names) > 1)}: {', '.join(names)}" if names else ""
    say(f"Source: {report.source}{into}")
    width = max(map(len, ["total", *report.kinds]))
    say(f"{'':<{width}}{'read':>11}{'written':>11}{'skipped':>11}", bold=True)
    rows: dict[str, Counts | ImportReport] = {**report.kinds, "total": report}
    for kind, row in rows.items():
        say(f"{kind:<{width}}{row.read:>11,}{row.written:>11,}{row.skipped:>11,}")
    if report.skipped:
        say("\nSkipped:", bold=True)
    for kind, counts in report.kinds.items():
        for reason in counts.reasons:
            say(f"  {kind}, {reason.count:,}: {reason.reason}")
            if reason.examples:
                say(f"    such as {'; '.join(reason.examples)}", dim=True)
    if report.dry_run:
        say("\nThis was a dry run, so nothing was written.")
    elif report.written:
        say("\nIt can be searched now. `pps index` or the watcher adds search by meaning.")
