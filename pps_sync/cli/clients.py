"""Defines `pps setup`, which connects agent clients to the folder."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from pps_sync.agents.clients.known import NAMES
from pps_sync.agents.setup.connectable import connectable
from pps_sync.cli.common import (
    count,
    json_option,
    namespace_option,
    open_memory,
    print_json,
    say,
    warn,
)
from pps_sync.cli.consent import choose_learning, offer_learning
from pps_sync.cli.status import show_findings
from pps_sync.errors import InvalidInput, PpsError
from pps_sync.mcp.tools import TOOL_SETS

if TYPE_CHECKING:
    from pps_sync.agents.clients.machine import Machine
    from pps_sync.agents.setup.edits import Edit
    from pps_sync.formats.loose_json import Json
    from pps_sync.transfer.importers.report import ImportReport

_PLANNED = {"create": "Would create", "update": "Would change", "delete": "Would delete"}
_DONE = {"create": "Created", "update": "Updated", "delete": "Deleted"}
# What to tell the user about tool approval, for clients where set-up writes no allow rule.
_APPROVALS = {
    "codex": "It asks before a tool removes something, and calls the others without asking you.",
    "opencode": "It calls all our tools without asking you, unless your permissions say otherwise.",
    "cursor": "It asks before it calls a tool, until you allow search, read and remember there.",
    "claude-desktop": "It asks before it calls a tool, until you allow that tool there.",
}


@dataclass
class _Client:
    """Holds the set-up plan for one client, and afterwards its outcome."""

    name: str
    ns: str | None = None
    entries: dict[Path, Json] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)
    has_plugin: bool = False
    # The other memory folder that the client is connected to now, and will leave.
    leaves: str | None = None
    history: Path | None = None
    error: str | None = None
    # Maps each file that was written to its backup, if one was made.
    written: dict[Path, str | None] = field(default_factory=dict)
    imported: ImportReport | None = None

    @property
    def title(self) -> str:
        return connectable(self.name).CLIENT.title

    @property
    def heading(self) -> str:
        return f"{self.title}, in the namespace {self.ns}" if self.ns else self.title

    @property
    def allowance(self) -> str:
        """Return a sentence that tells the user which tools the client may call without
        approval."""
        from pps_sync.agents.setup.launch import PREAPPROVED_TOOLS

        *others, last = PREAPPROVED_TOOLS
        allowed = f"It may call {', '.join(others)} and {last} without asking you."
        return _APPROVALS.get(self.name, allowed)

    @property
    def changes(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.change != "none"]


@click.command()
@click.argument("client", type=click.Choice(NAMES), required=False)
@namespace_option
@click.option(
    "--tools",
    type=click.Choice(TOOL_SETS),
    help="The server's tools. A new set-up gets core, a persona's all; an old one keeps its own.",
)
@click.option("--write", is_flag=True, help="Merge them into the client's files, with a backup.")
@click.option("--remove", is_flag=True, help="Take our entries out again. Memories stay.")
@click.option(
    "--import/--no-import",
    "imports",
    default=None,
    help="With --write, import the client's earlier conversations. Else a terminal asks.",
)
@click.option(
    "--learn/--no-learn",
    default=None,
    help="Have your own client's model write lessons from conversations. Else a terminal asks.",
)
@json_option
@click.pass_context
def setup(
    context: click.Context,
    client: str | None,
    ns: str,
    tools: str | None,
    write: bool,
    remove: bool,
    imports: bool | None,
    learn: bool | None,
    as_json: bool,
) -> None:
    """Connect an agent's client, such as Claude Code, to the memory.

    If you name no client, every client that is found is connected. Without --write, the changes are
    only shown. A connected client keeps its namespace unless --ns is given. If you name no client,
    new clients join the namespace that the connected clients share.
    """
    from pps_sync.agents.clients.machine import Machine
    from pps_sync.agents.setup.edits import installed
    from pps_sync.folder.names import check_namespace

    if write and remove:
        raise InvalidInput("give --write or --remove, not both")
    if imports and not write:
        raise InvalidInput("--import needs --write; to import without set-up, run `pps import`")
    if learn and remove:
        raise InvalidInput("give --learn or --remove, not both")
    machine = Machine.this()
    clients = [_Client(name) for name in ([client] if client else installed(machine))]
    may_ask = not as_json and sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
    if remove:
        _plan_removal(clients, machine)
    else:
        is_given = context.get_parameter_source("ns") is not ParameterSource.DEFAULT
        _plan(clients, machine, check_namespace(ns) if is_given else None, tools)
    if client and clients[0].error and (write or remove):
        raise InvalidInput(clients[0].error)
    if not clients and not as_json:
        say(f"No client was found. To set one up anyway, name it: {', '.join(NAMES)}.")
    is_due = any(one.changes for one in clients)
    if clients and not (write or remove or as_json):
        _show_plan(clients, with_entries=bool(client))
        write = may_ask and is_due and not client and click.confirm("\nMake these changes?")
        if not write:
            unchanged = "Nothing was changed." if learn is None else "No client was changed."
            say(f"\n{unchanged}" + " Add --write to do this, with a backup." * is_due)
    if write or remove:
        _apply(clients)
        if not as_json:
            _show_outcome(clients, is_removal=remove)
    if write:
        _offer_import(clients, imports, may_ask=may_ask, is_quiet=as_json)
    is_connected = bool(clients) and not remove and (write or not is_due)
    if learn is None and is_connected and not as_json:
        offer_learning(may_ask=may_ask)
    elif learn is not None:
        choose_learning(learn, is_quiet=as_json)
    if is_connected and not as_json and not all(one.error for one in clients):
        show_findings(clients[0].ns or ns)
    if as_json:
        print_json([file for one in clients for file in _files(one, is_removal=remove)])
    if (write or remove) and any(one.error for one in clients):
        context.exit(1)


def _plan(clients: list[_Client], machine: Machine, ns: str | None, tools: str | None) -> None:
    from pps_sync.agents.setup.connections import connection
    from pps_sync.agents.setup.edits import connecting, history, launch_for, shared_namespace
    from pps_sync.formats.events import DEFAULT_NAMESPACE
    from pps_sync.home.home import real_path
    from pps_sync.transfer.importers.sources import holds_conversations

    with open_memory() as memory:
        folder, home = memory.folder, memory.home
    shared = shared_namespace([one.name for one in clients], machine)
    for one in clients:
        earlier = connection(one.name, machine)
        one.has_plugin = earlier.how == "plugin"
        one.ns = DEFAULT_NAMESPACE if one.has_plugin else ns or earlier.ns or shared
        if (other := earlier.env.get("PPS_DIR")) and real_path(other) != folder:
            one.leaves = other
        is_persona = _is_persona(one.ns)
        launch = launch_for(
            one.name,
            machine,
            folder=folder,
            home=home,
            ns=one.ns,
            tools=tools,
            is_persona=is_persona,
        )
        one.entries = connectable(one.name).settings(machine, launch)
        try:
            if (path := history(one.name, machine)) and holds_conversations(one.name, path):
                one.history = path
            one.edits = [] if one.has_plugin else connecting(one.name, one.entries)
        except (PpsError, OSError) as error:
            one.error = str(error)


def _is_persona(ns: str) -> bool:
    with open_memory() as memory:
        return memory.entities.read("identity", ns=ns) is not None


def _plan_removal(clients: list[_Client], machine: Machine) -> None:
    from pps_sync.agents.setup.connections import connection
    from pps_sync.agents.setup.edits import disconnecting

    for one in clients:
        one.has_plugin = connection(one.name, machine).how == "plugin"
        try:
            one.edits = disconnecting(one.name, machine)
        except (PpsError, OSError) as error:
            one.error = str(error)


def _apply(clients: list[_Client]) -> None:
    """Write each client's changes. An error with one client does not stop the others."""
    from pps_sync.agents.setup.edits import apply

    for one in clients:
        try:
            for edit in one.changes:
                one.written[edit.path] = apply(edit)
        except (PpsError, OSError) as error:
            one.error = str(error)
        if one.error:
            warn(f"{one.title}: {one.error}", label="error")


def _offer_import(
    clients: list[_Client], imports: bool | None, *, may_ask: bool, is_quiet: bool
) -> None:
    offered = [one for one in clients if one.history]
    if offered and imports is None and may_ask:
        say(f"\nThere are earlier conversations of {', '.join(one.title for one in offered)}.")
        imports = click.confirm("Copy them into the folder, so that agents recall them?", True)
    elif offered and imports is None and not is_quiet:
        say("\nTo have agents recall your earlier conversations, run this again with --import.")
    if offered and imports:
        _import(offered, is_quiet=is_quiet)


def _import(clients: list[_Client], *, is_quiet: bool) -> None:
    with open_memory() as memory:
        for one in clients:
            try:
                one.imported = report = memory.import_from(one.history or "", ns=one.ns)
            except (PpsError, OSError) as error:
                one.error = str(error)
                warn(f"{one.title}: {error}", label="error")
                continue
            if report.unknown:
                one.error = (
                    f"{report.unknown[0]} is in a format that is not known; upgrade pps-sync"
                )
                warn(f"{one.title}: {one.error}", label="error")
            new = {kind: counts.written for kind, counts in report.kinds.items()}
            if not is_quiet:
                messages, actions = (count(new.get(f"{k}s", 0), k) for k in ("message", "action"))
                say(f"Imported {messages} and {actions} from {one.title}.")
                if memories := report.kinds.get("memories"):
                    say(
                        f"Copied {memories.written:,} of the {memories.read:,} notes in its own "
                        "memory files as lessons, which are kept current. `pps lessons` lists them."
                    )
        if not is_quiet:
            say("Indexing for search by meaning. After Ctrl-C, `pps index` does the rest.")
        memory.index()  # hooks search by meaning, so they need the model and the vectors


def _show_plan(clients: list[_Client], *, with_entries: bool) -> None:
    for one in clients:
        say(one.heading, bold=True)
        for path, entries in one.entries.items() if with_entries else ():
            say(f"For {path}:", bold=True)
            _show_entries(path, entries)
        for edit in one.changes:
            say(f"  {_PLANNED[edit.change]} {edit.path}")
        if one.leaves:
            say(f"  It would no longer use the folder {one.leaves}")
        if one.error:
            say(f"  Cannot be set up: {one.error}")
        elif one.changes:
            say(f"  {one.allowance}")
            say(f"  Then: {connectable(one.name).NEEDS}")
        else:
            say("  Connected through the plugin." if one.has_plugin else "  Set up already.")
        if one.history:
            say(f"  Its earlier conversations can be imported from {one.history}, with --import")


def _show_entries(path: Path, entries: Json) -> None:
    if path.suffix == ".toml":
        import tomlkit

        say(tomlkit.dumps(entries))
    else:
        print_json(entries)


def _show_outcome(clients: list[_Client], *, is_removal: bool) -> None:
    for one in (one for one in clients if one.written or not one.error):
        say(one.heading, bold=True)
        for edit in (edit for edit in one.changes if edit.path in one.written):
            backup = one.written[edit.path]
            say(f"  {_DONE[edit.change]} {edit.path}" + f"; the old one is {backup}" * bool(backup))
        if one.has_plugin:
            say("  Connected through the plugin" + "; uninstall that" * is_removal + ".")
        elif not one.changes:
            say("  Was not connected." if is_removal else "  Set up already.")
        elif not (is_removal or one.error):
            if one.leaves:
                say(f"  It no longer uses the folder {one.leaves}")
            say(f"  {one.allowance}")
            say(f"  Next: {connectable(one.name).NEEDS}")


def _files(one: _Client, *, is_removal: bool) -> list[dict[str, Any]]:
    """Return the `--json` rows for a client: one for each file, repeating the client's fields."""
    changes = {edit.path: edit.change for edit in one.edits}
    return [
        {
            "path": str(path),
            "settings": one.entries.get(path, {}),
            "written": path in one.written,
            "backup": one.written.get(path),
            "client": one.name,
            "ns": one.ns,
            "change": changes.get(path, "none"),
            "needs": connectable(one.name).NEEDS if one.changes and not is_removal else None,
            "history": one.history and str(one.history),
            "imported": one.imported,
            "error": one.error,
        }
        for path in one.entries or changes
    ]
