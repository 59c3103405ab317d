"""What the real clients do around tool calls. Each run checks several things, since it is slow."""

import json
import os
from pathlib import Path

import pytest
from real_clients import SHELLS, User
from support import write

from pps_sync.index.embedders.hub import cache_root

pytestmark = pytest.mark.skipif(
    not os.environ.get("PPS_CLIENTS"), reason="needs the agents' clients: run `make test-clients`"
)

ERROR = "tidegen: the harmonic table is locked by another survey"
TEMPLATE = "Never edit any file. Audit this:"
RULES = """\
- When "the harmonic table is locked" comes up, ask Perpetua, or it fails again.
- Run `touch charts` only at low water.
"""


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path / "kim", PYTHONPATH=Path(__file__).parents[2], HF_HUB_CACHE=cache_root())
    user.pps("init", user.home / "Memory")
    return user


def stored(user, kind):
    return [e for e in json.loads(user.pps("log", "show", "--json")) if e["kind"] == kind]


def remember(client):
    """Gives the stand-in model's call of our tool, by the name that the client has for it."""
    name = {"claude-code": "mcp__pps__", "codex": "mcp__pps.", "gemini-cli": "mcp_pps_"}
    return f"{name.get(client, 'pps_')}remember", {"text": f"Moor the {client} boat at Wick."}


def lessons(user):
    return [(one["text"], one["project"]) for one in json.loads(user.pps("lessons", "--json"))]


def said(user):
    return [(event["author"], event["text"]) for event in stored(user, "message")]


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_remember_needs_no_approval(user, client):
    user.pps("setup", client, "--write")
    user.ask(client, "Note the mooring", calls=[remember(client)])
    assert lessons(user) == [(f"Moor the {client} boat at Wick.", "tides")]


@pytest.mark.parametrize("client", ["gemini-cli", "opencode", "opencode-2"])
def test_a_command_is_run_told_a_remedy_and_remembered_without_approval(user, client):
    name, tool = client.removesuffix("-2"), SHELLS[client][0]
    write(user.cwd, "tidegen", f"echo '{ERROR}'; exit 3")
    write(user.home, "Memory/memory/rules.md", RULES)
    write(user.home, ".gemini/commands/audit.toml", f'prompt = "{TEMPLATE} {{{{args}}}}"')
    write(user.home, ".config/opencode/commands/audit.md", f"{TEMPLATE} $ARGUMENTS")
    user.configure_gemini(tools={"allowed": [tool]})
    user.pps("config", "startup_characters", "0")  # so that only the commands bring them up
    user.pps("setup", name, "--write")
    calls = [(tool, {"command": command}) for command in ("sh tidegen", "touch charts")]
    # Only its interactive mode expands a command in OpenCode 2, so it is given the expansion.
    prompt, more = {
        "gemini-cli": ("/audit the pier", []),
        "opencode": ("the pier", ["--command", "audit"]),
        "opencode-2": (f"{TEMPLATE} the pier", []),
    }[client]

    requests = json.loads(user.ask(client, prompt, calls=[*calls, remember(client)], more=more))

    told = [
        [json.dumps(one).count(words) for words in ("Perpetua", "low water")] for one in requests
    ]
    assert told[:3] == [[0, 0], [1, 0], [1, 1]]
    assert (f"Moor the {client} boat at Wick.", "tides") in lessons(user)
    (user.home / ".config/opencode/commands/audit.md").unlink()
    assert "Imported 0 messages and 0 actions" in user.pps("setup", name, "--write", "--import")
    assert [text for _, text in said(user)] == ["/audit the pier", "Noted."]
    assert [action["text"] for action in stored(user, "action")] == [
        f"Ran: sh tidegen\nFailed: {ERROR}",
        "Ran: touch charts",
    ]
    clients = json.loads(user.pps("doctor", "--clients", "--json"))
    assert [one["client"] for one in clients if one["state"] == "connected"] == [name]


def test_opencode_2_goes_on_with_a_conversation_of_version_1_and_forks_it(user):
    write(user.home, "Memory/memory/rules.md", "- Keep the datum in metres.\n")
    user.ask("opencode", "Before the upgrade", "Reply 1.", shell="ls no-pier")
    assert "Imported 2 messages and 1 action" in user.pps(
        "setup", "opencode", "--write", "--import"
    )
    for prompt, session in (("After it", "resume"), ("In a fork", "fork")):
        sent = user.ask("opencode-2", prompt, f"Reply to {session}.", session=session, shell="true")
        assert [json.dumps(request).count("in metres") for request in json.loads(sent)] == [1, 1]
    live = said(user), [event["id"] for event in stored(user, "action")]
    assert [text for _, text in live[0]] == [
        *("Before the upgrade", "Reply 1.", "After it", "Reply to resume."),
        *("In a fork", "Reply to fork."),
    ]
    assert len(live[1]) == 3
    user.pps("init", user.home / "Second")
    user.pps("import", user.home / ".local/share/opencode")
    assert (said(user), [event["id"] for event in stored(user, "action")]) == live
