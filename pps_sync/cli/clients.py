"""pps setup."""

import click

from pps_sync.cli.common import json_option, namespace_option, open_memory, print_json, say
from pps_sync.mcp.tools import TOOL_SETS


@click.command()
@click.argument("client", type=click.Choice(["claude-code", "claude-desktop", "cursor"]))
@namespace_option
@click.option(
    "--tools",
    type=click.Choice(TOOL_SETS),
    help="The server's tools. A new set-up gets core, and an existing one keeps its own.",
)
@click.option("--write", is_flag=True, help="Merge them into the client's files, with a backup.")
@json_option
def setup(client: str, ns: str, tools: str | None, write: bool, as_json: bool) -> None:
    """Show the settings that connect a client to this folder."""
    from pps_sync.clients.setup import client_files, install
    from pps_sync.folder.names import check_namespace

    with open_memory() as memory:
        files = client_files(
            client, folder=memory.folder, home=memory.home, ns=check_namespace(ns), tools=tools
        )
    if write:
        files = install(files)
    if as_json:
        print_json(files)
        return
    for file in files:
        if not write:
            say(f"For {file.path}:", bold=True)
            print_json(file.settings)
        elif not file.written:
            say(f"{file.path} is set up already.")
        elif file.backup:
            say(f"Updated {file.path}; the old one is {file.backup}.")
        else:
            say(f"Created {file.path}.")
    if not write:
        say("Nothing was changed. Add --write to merge this in, with a backup.")
    elif any(file.written for file in files):
        say("Restart the client to use it.")
