"""Defines `pps entity`, which creates AI personas and shows their identity and journal."""

import click

from pps_sync.cli.common import (
    count,
    json_option,
    namespace_option,
    note_time,
    open_memory,
    print_json,
    print_result,
    saving,
    say,
)
from pps_sync.cli.free_text import FreeTextCommand


@click.group()
def entity() -> None:
    """Create entities (AI personas), and read their identity, scene and journal."""


@entity.command()
@click.argument("name")
@json_option
def create(name: str, as_json: bool) -> None:
    """Create an entity (an AI persona) from template files. Existing files are kept."""
    with open_memory() as memory:
        written = memory.entities.create(name)
    text = "\n".join(written) or f"{name} has all its files already."
    print_result({"name": name, "written": written}, text, as_json)


@entity.command("list")
@json_option
def list_entities(as_json: bool) -> None:
    """List the namespaces (parts of the memory) that are not empty."""
    with open_memory() as memory:
        entities = memory.entities.list()
    if as_json:
        print_json(entities)
        return
    for found in entities:
        remark = "" if found.has_identity else ", no identity"
        say(f"{found.name}  {count(found.notes, 'note')}{remark}")
    if not entities:
        say("None yet; start one with `pps entity create NAME`.")


@entity.command()
@click.argument("name", required=False)
@namespace_option
@json_option
def show(name: str | None, ns: str, as_json: bool) -> None:
    """Print a persona's identity, relationships and agency files."""
    with open_memory() as memory:
        files = memory.entities.identity(ns=name or ns)
    if as_json:
        print_json(files)
        return
    for file in files.values():
        say(file.path, dim=True)
        say(file.text)
    if not files:
        say(f"No identity yet; start one with `pps entity create {name or ns}`.")


@entity.command(cls=FreeTextCommand)
@click.argument("text", required=False)
@namespace_option
@json_option
def scene(text: str | None, ns: str, as_json: bool) -> None:
    """Print or replace a persona's scene (its present situation). Give TEXT, or - for stdin, to
    replace it."""
    with open_memory() as memory:
        if text is not None:
            with saving(text) as text:
                memory.entities.update("scene", text, ns=ns)
        current = memory.entities.read("scene", ns=ns)
    shown = current.text.rstrip("\n") if current else "No scene yet; give one as TEXT."
    print_result(current, shown, as_json)


@entity.command(cls=FreeTextCommand)
@click.argument("text", required=False)
@namespace_option
@click.option("--since", help="A date, a time, or an age such as 7d.")
@click.option("--until", help="As --since.")
@click.option("-n", "--limit", type=int, default=20, show_default=True, help="The newest N.")
@json_option
def journal(
    text: str | None, ns: str, since: str | None, until: str | None, limit: int, as_json: bool
) -> None:
    """Print the journal, newest first, or add TEXT to it (- for stdin)."""
    with open_memory() as memory:
        if text is None:
            entries = memory.entities.journal(ns=ns, since=since, until=until, limit=limit)
        else:
            with saving(text) as text:
                entries = [memory.entities.add_journal(text, ns=ns)]
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        say(f"{note_time(entry.t)}  {entry.path}".strip(), dim=True)
        say(f"{entry.text}\n")
