"""What the real clients do around tool calls. Each run checks several things, since it is slow."""

import json
import os
from pathlib import Path

import pytest
from real_clients import User
from support import write

from pps_sync.index.embedders.hub import cache_root

pytestmark = pytest.mark.skipif(
    not os.environ.get("PPS_CLIENTS"), reason="needs the agents' clients: run `make test-clients`"
)

ERROR = "tidegen: the harmonic table is locked by another survey"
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


@pytest.mark.parametrize("client", ["gemini-cli", "opencode"])
def test_a_remedy_follows_a_failed_command_and_is_not_stored_as_its_error(user, client):
    write(user.cwd, "tidegen", f"echo '{ERROR}'; exit 3")
    write(user.home, "Memory/memory/rules.md", RULES)
    user.pps("config", "startup_characters", "0")  # so that only the commands bring them up
    user.pps("setup", client, "--write")
    requests = json.loads(user.ask(client, "Go on", shell=["sh tidegen", "touch charts"]))
    told = [[words in json.dumps(one) for words in ("Perpetua", "low water")] for one in requests]
    assert told == [[False, False], [True, False], [True, True]]
    assert [action["text"] for action in stored(user, "action")] == [
        f"Ran: sh tidegen\nFailed: {ERROR}",
        "Ran: touch charts",
    ]
