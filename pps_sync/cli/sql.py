"""Defines `pps sql`."""

from typing import Any

import click

from pps_sync.cli.common import (
    any_namespace_option,
    json_option,
    open_memory,
    print_json_array,
    say,
    text_or_stdin,
)
from pps_sync.cli.free_text import FreeTextCommand

# The widest that a column is padded; a longer value is printed whole, and shifts its row.
_WIDEST_PADDING = 60


@click.command(cls=FreeTextCommand)
@click.argument("query")
@any_namespace_option
@json_option
def sql(query: str, ns: str | None, as_json: bool) -> None:
    """Query the memory with read-only SQL.

    `SELECT sql FROM sqlite_master` lists the tables. With - as QUERY, it is read from stdin.
    """
    with open_memory() as memory:
        rows = memory.sql(text_or_stdin(query), ns=ns)
    if as_json:
        print_json_array(rows)
    elif rows:
        _print_table(rows)
    else:
        say("No rows.")


def _print_table(rows: list[dict[str, Any]]) -> None:
    lines = [[_cell(value) for value in row] for row in (rows[0], *(r.values() for r in rows))]
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for number, line in enumerate(lines):
        say("  ".join(map(str.ljust, line, widths)).rstrip(), bold=number == 0)


def _cell(value: object) -> str:
    return "" if value is None else " ".join(str(value).split())
