"""Defines `pps note`, with read, write, append and delete."""

import click

from pps_sync.cli.common import (
    json_option,
    namespace_option,
    open_memory,
    print_result,
    saving,
)
from pps_sync.cli.free_text import FreeTextCommand


@click.group()
def note() -> None:
    """Read and change notes. A new note with a bare name goes into knowledge/."""


@note.command()
@click.argument("path")
@click.option("--line", type=int, default=1, help="Start at this line.")
@click.option("--lines", type=int, help="At most this many lines.")
@click.option("--offset", type=int, default=0, help="Skip this many characters.")
@click.option("--characters", type=int, help="At most this many characters.")
@namespace_option
@json_option
def read(
    path: str,
    line: int,
    lines: int | None,
    offset: int,
    characters: int | None,
    ns: str,
    as_json: bool,
) -> None:
    """Print a note. With --json, also give its version, which `pps note write` can check."""
    with open_memory() as memory:
        page = memory.notes.read(
            path, ns=ns, line=line, lines=lines, offset=offset, characters=characters
        )
    print_result(page, page.text.removesuffix("\n"), as_json)


@note.command(cls=FreeTextCommand)
@click.argument("path")
@click.argument("text")
@click.option("--version", help="Replace the note if it is still this version.")
@click.option("--overwrite", is_flag=True, help="Replace the note whatever it holds.")
@namespace_option
@json_option
def write(
    path: str, text: str, version: str | None, overwrite: bool, ns: str, as_json: bool
) -> None:
    """Create a note. With - as TEXT, it is read from stdin."""
    with saving(text) as text, open_memory() as memory:
        saved = memory.notes.write(path, text, ns=ns, overwrite=overwrite, version=version)
    print_result(saved, saved.path, as_json)


@note.command(cls=FreeTextCommand)
@click.argument("path")
@click.argument("text")
@namespace_option
@json_option
def append(path: str, text: str, ns: str, as_json: bool) -> None:
    """Add a paragraph to a note. With - as TEXT, it is read from stdin.

    PATH may be the name, alias or title of a note anywhere, or `today` for the daily note.
    """
    with saving(text) as text, open_memory() as memory:
        saved = memory.notes.append(path, text, ns=ns)
    print_result(saved, saved.path, as_json)


@note.command()
@click.argument("path")
@click.option("--version", help="Only if it is still this version.")
@namespace_option
@json_option
def delete(path: str, version: str | None, ns: str, as_json: bool) -> None:
    """Delete a note. `pps history` still has it."""
    with open_memory() as memory:
        path = memory.notes.delete(path, ns=ns, version=version)
    print_result({"deleted": path}, f"Deleted {path}; `pps history` still has it.", as_json)
