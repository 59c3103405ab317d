"""`pps hook` in each client's protocol."""

import json

import pytest
from support import run_pps, tree, write

from pps_sync.agents.clients.known import hooked
from pps_sync.agents.clients.records import Call

CURSOR = {"conversation_id": "c", "generation_id": "g", "cursor_version": "3.20.17"}


@pytest.fixture
def fire(memory, folder, home):
    def run(client, event, **fields):
        call = "\ufeff\ufeff" + json.dumps({"hook_event_name": event, "session_id": "s", **fields})
        flag = ["--client", client] if client else []
        return run_pps("hook", *flag, folder=folder, home=home, input=call).stdout

    return run


def test_cursor_running_claude_codes_hooks_too_stores_and_tells_once(fire, memory, folder):
    memory.log.add("The ferry to Wick sails on Fridays")
    memory.index()
    prompt, before = CURSOR | {"prompt": "When does the ferry to Wick sail?"}, tree(folder)
    assert fire(None, "UserPromptSubmit", **prompt) == ""
    assert tree(folder) == before
    answer = json.loads(fire("cursor", "beforeSubmitPrompt", **prompt))
    assert answer["continue"]
    assert "Fridays" in answer["additional_context"]
    assert fire("cursor", "afterAgentResponse", text="On Fridays.", **CURSOR) == "{}"
    memory.index(vectors=False)
    turns = [(e["sessionId"], e["author"]) for e in memory.log.show()[1:]]
    assert turns == [("c", "User"), ("c", "Cursor")]


def test_gemini_is_briefed_with_its_first_prompt(fire, folder):
    write(folder, "entities/personal/identity.md", "I am Wick.")
    assert fire("gemini-cli", "SessionStart", source="startup") == ""
    assert "I am Wick" in fire("gemini-cli", "BeforeAgent", prompt="Hello")
    assert fire("gemini-cli", "BeforeAgent", prompt="Go on") == ""


def test_a_codex_sub_agents_task_is_not_the_persons(fire, folder):
    before = tree(folder)
    assert fire("codex", "UserPromptSubmit", prompt="Search the docs", agent_id="a") == ""
    assert tree(folder) == before


@pytest.mark.parametrize("letter", ["a", "潮", "🦀"])
@pytest.mark.parametrize(
    ("client", "encoding", "limit"),
    [
        ("claude-code", "utf-16-le", 20_000),
        ("codex", "utf-8", 10_000),
        ("cursor", "utf-16-le", 20_000),
    ],
)
def test_context_is_cut_to_the_clients_limit(client, encoding, limit, letter):
    answer = json.loads(hooked(client).answer(Call("start", "SessionStart", "s"), letter * 30_000))
    context = answer.get("additional_context") or answer["hookSpecificOutput"]["additionalContext"]
    assert limit - 300 < len(context.encode(encoding)) <= limit
    assert "Cut short" in context


@pytest.mark.parametrize("args", [["hook", "--client", "later"], ["--dir", __file__, "hook"], []])
def test_a_command_that_a_client_garbles_blocks_no_prompt(folder, home, args):
    call = '{"hook_event_name": "UserPromptSubmit", "prompt": "Hello"}'
    how = {"env": {"CLAUDE_PROJECT_DIR": "."}, "input": call, "check": False}
    assert run_pps(*args, folder=folder, home=home, **how).returncode == 1
