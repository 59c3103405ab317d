"""Claude Code, Codex, Gemini CLI and OpenCode themselves, with a stand-in for their model."""

import json
import os
from pathlib import Path

import pytest
from real_clients import PROGRAMS, User
from support import write

from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup import claude_code
from pps_sync.agents.setup.launch import Launch
from pps_sync.index.embedders.hub import cache_root

pytestmark = pytest.mark.skipif(
    not os.environ.get("PPS_CLIENTS"),
    reason="needs Linux and the agents' clients (1.9 GB from npm): run `make test-clients`",
)

ROOT = Path(__file__).parents[2]
# What is said, how it is asked for, and the word that only the memory can supply.
THINGS = [
    ("The tide gauge is mounted on Kestrel pier.", "Where is the tide gauge mounted?", "Kestrel"),
    ("The test database is hosted in Tromso.", "Where is the test database hosted?", "Tromso"),
    ("The release branch is named Marigold.", "What is the release branch named?", "Marigold"),
    ("The invoices are checked by Ottoline.", "Who checks the invoices?", "Ottoline"),
    ("The backup disk is kept in the boathouse.", "Where is the backup disk kept?", "boathouse"),
    ("The chart legend is coloured vermilion.", "How is the chart legend coloured?", "vermilion"),
    ("The ferry timetable is set by Brannock.", "Who sets the ferry timetable?", "Brannock"),
    ("The buoy firmware is written in Oberon.", "What is the buoy firmware written in?", "Oberon"),
    ("The night watch is led by Perpetua.", "Who leads the night watch?", "Perpetua"),
    ("The anchor chain was forged in Whitby.", "Where was the anchor chain forged?", "Whitby"),
    ("The lighthouse lamp burns paraffin.", "What does the lighthouse lamp burn?", "paraffin"),
    ("The harbour cat is called Biscuit.", "What is the harbour cat called?", "Biscuit"),
    ("The weather mast is made of larch.", "What is the weather mast made of?", "larch"),
]  # fmt: skip


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path / "kim's home", PYTHONPATH=ROOT, HF_HUB_CACHE=cache_root())
    user.pps("init", user.home / "Memory")
    return user


@pytest.fixture(autouse=True)
def model_is_downloaded(user, memory):
    memory.log.add("The hooks have no network.")
    memory.index()


def stored(user, kind):
    events = json.loads(user.pps("log", "show", "--json"))
    return [event for event in events if event["kind"] == kind]


def said(user):
    return [(event["author"], event["text"]) for event in stored(user, "message")]


def test_what_one_client_hears_is_stored_once_and_the_next_is_told(user):
    user.ask("codex", THINGS[0][0], "Heard before set-up.")
    expected = [("User", THINGS[0][0]), ("Codex", "Heard before set-up.")]
    for folder in (".claude", ".gemini/tmp"):
        (user.home / folder).mkdir(parents=True)
    write(user.home, ".config/opencode/opencode.json", '{\n  "share": "disabled", // mine\n}\n')
    assert "Imported 2 messages" in user.pps("setup", "--write", "--import")

    turns = [(client, session) for session in (None, "resume", "fork") for client in PROGRAMS]
    turns.remove(("gemini-cli", "fork"))  # it has none
    turns.append(("claude-code", None))
    authors = dict(zip(PROGRAMS, ["Claude", "Codex", "Gemini", "OpenCode"], strict=True))
    for number, (client, session) in enumerate(turns, 1):
        _, question, answer = THINGS[number - 1]
        prompt, reply = f"{question}\n\n{THINGS[number][0]}", f"Reply {number}."
        if session:  # in mid-conversation, only a prompt that asks about the past gets the log
            prompt = f"{THINGS[number][0]}\n\nRemind me what we said last time: {question}"
        shell = f"ls no-{client}" if number <= len(PROGRAMS) else None
        sent = user.ask(client, prompt, reply, session=session, shell=shell)
        assert answer in sent, f"{client} was not told, after {session or 'a start'}"
        assert "note_append" in sent or not shell, f"{client} lacks the tools"
        expected += [("User", prompt), (authors[client], reply)]

    assert said(user) == expected
    actions = stored(user, "action")
    assert [a["text"].split("\n")[0] for a in actions] == [f"Ran: ls no-{c}" for c in PROGRAMS]
    assert all(action["failed"] and "No such file" in action["text"] for action in actions)
    assert {event["project"] for event in actions + stored(user, "message")} == {"tides"}
    clients = json.loads(user.pps("doctor", "--clients", "--json"))
    assert [(c["client"], c["state"]) for c in clients if c["hook_last_ran"]] == [
        (client, "connected") for client in PROGRAMS
    ]

    assert user.pps("setup", "--write", "--import").count("0 messages and 0 actions") == 4
    user.pps("init", user.home / "Second")
    user.pps("setup", "--write", "--import")
    assert said(user) == expected
    assert [a["id"] for a in stored(user, "action")] == [a["id"] for a in actions]


def test_a_program_that_is_gone_blocks_no_prompt(user):
    for client in PROGRAMS:
        for file in json.loads(user.pps("setup", client, "--write", "--json")):
            path = Path(file["path"])
            path.write_text(path.read_text().replace("/bin/pps", "/bin/gone/pps"))
        assert "Still there?" in user.ask(client, "Still there?")
    assert said(user) == []
    assert user.pps("doctor").count("which is gone") == 4


def test_codex_runs_only_hooks_that_it_trusts_and_the_doctor_says_so(user):
    user.pps("setup", "codex", "--write")
    user.ask("codex", "Hello", trusts=False)
    assert said(user) == []
    assert "Trust all and continue" in user.pps("doctor")

    user.trust_codex_hooks()
    user.pps("setup", "codex", "--write", "--tools", "all")
    user.ask("codex", "Trusted", trusts=False)
    assert said(user) == [("User", "Trusted"), ("Codex", "Noted.")]
    assert "Trust all and continue" not in user.pps("doctor")

    user.pps("setup", "codex", "--write", "--ns", "work")
    user.ask("codex", "Changed", trusts=False)
    assert len(said(user)) == 2
    assert "Trust all and continue" in user.pps("doctor")


def test_gemini_compressing_its_history_doubles_nothing(user):
    user.configure_gemini(model={"compressionThreshold": 0.000001})
    user.pps("setup", "gemini-cli", "--write")
    write(user.home, "Memory/memory/rules.md", "- Keep the datum in metres.\n")
    prompts, is_briefed = ["A long log. " * 2000 + "End.", "Second", "Third"], []
    for number, prompt in enumerate(prompts):
        session = "resume" if number else None
        sent = user.ask("gemini-cli", prompt, f"Reply {number}.", session=session)
        is_briefed.append("in metres" in sent)
    assert is_briefed == [True, False, True]  # the second prompt sets off the first compression
    assert any("removeIds" in f.read_text() for f in user.home.glob(".gemini/tmp/*/chats/*"))
    assert [text for _, text in said(user)] == [
        text for number, prompt in enumerate(prompts) for text in (prompt, f"Reply {number}.")
    ]


def test_claude_code_runs_the_hooks_that_are_written_for_windows(user):
    env = {"PPS_DIR": str(user.home / "Memory"), "PPS_HOME": str(user.home / "device")}
    launch = Launch(["pps"], env, "personal", [], is_for_windows=True)
    *_, hooks = claude_code.settings(Machine("win32", user.home, {}), launch).values()
    write(user.home, ".claude/settings.json", json.dumps(hooks))
    user.ask("claude-code", "No shell was used")
    assert said(user) == [("User", "No shell was used"), ("Claude", "Noted.")]
    assert (user.home / "device/device.json").exists()


def test_the_plugin_is_valid_and_connects_both_of_its_clients(user):
    for folder in (ROOT, ROOT / "plugin"):
        assert "Validation passed" in user.run("claude-code", "plugin", "validate", folder)
    for client, install in (("claude-code", "install"), ("codex", "add")):
        user.run(client, "plugin", "marketplace", "add", ROOT)
        user.run(client, "plugin", install, "pps@pps-sync")
    assert user.pps("setup", "--write").count("Connected through the plugin") == 2
    (first, question, answer), (second, *_) = THINGS[:2]
    assert "note_append" in user.ask("codex", first)
    sent = user.ask("claude-code", question, second)
    assert answer in sent
    assert "note_append" in sent
    user.pps("setup", "--write", "--import")
    assert said(user) == [
        ("User", first),
        ("Codex", "Noted."),
        ("User", question),
        ("Claude", second),
    ]
