"""Gemini CLI, OpenCode and Cursor are told things after a tool call."""

import json

import pytest
from support import run_pps, write

ERROR = "tidegen: the harmonic table is locked by another survey"
RULES = """\
- When "the harmonic table is locked" comes up, ask Perpetua for the key.
- Run `make charts` only at low water.
- Keep src/datum.py in metres.
"""


def gemini(command=None, status=0, file=None):
    output = f"Output: {ERROR}\n" + f"Exit Code: {status}\n" * bool(status)
    return {
        "hook_event_name": "AfterTool",
        "session_id": "s",
        "tool_name": "replace" if file else "run_shell_command",
        "tool_input": {"file_path": file} if file else {"command": command},
        "tool_response": {"llmContent": output},
    }


def cursor(command=None, status=0, file=None):
    return {
        "hook_event_name": "postToolUse",
        "conversation_id": "s",
        "tool_name": "Write" if file else "Shell",
        "tool_input": {"file_path": file} if file else {"command": command},
        "tool_output": json.dumps({"exitCode": status, "stdout": "", "stderr": ERROR}),
    }


def opencode(command=None, status=0, file=None):
    return {
        "hook_event_name": "action",
        "session_id": "s",
        "tool_name": "edit" if file else "bash",
        "tool_input": {"filePath": file} if file else {"command": command},
    } | ({"error": ERROR} if status else {})


CALLS = {"gemini-cli": gemini, "cursor": cursor, "opencode": opencode}


@pytest.mark.parametrize("client", CALLS)
def test_a_lesson_comes_once_with_its_command_file_or_error(memory, folder, home, client):
    def told(*args, **fields):
        call = json.dumps(CALLS[client](*args, **fields))
        return run_pps("hook", "--client", client, folder=folder, home=home, input=call).stdout

    write(folder, "memory/rules.md", RULES)
    assert told("cat notes.txt") in ("", "{}")  # it printed the error, but passed
    assert "Perpetua" in told("./tidegen", 3)
    assert "low water" in told("make charts")
    assert "in metres" in told(file="src/datum.py")
    assert told("make charts") in ("", "{}")


def test_a_lesson_is_not_spent_where_gemini_would_drop_it(memory, folder, home):
    write(folder, "memory/rules.md", RULES)
    refused = gemini(file="src/datum.py") | {"tool_response": {"error": {"message": "No match"}}}
    how = {"folder": folder, "home": home}
    told = [
        run_pps("hook", "--client", "gemini-cli", input=json.dumps(call), **how).stdout
        for call in (refused, gemini(file="src/datum.py"))
    ]
    assert ["in metres" in text for text in told] == [False, True]


@pytest.mark.parametrize(
    ("client", "file", "event"),
    [
        ("gemini-cli", ".gemini/settings.json", "AfterTool"),
        ("cursor", ".cursor/hooks.json", "postToolUse"),
    ],
)
def test_set_up_adds_the_hook_to_an_earlier_set_up(memory, folder, home, client, file, event):
    user = home.parent / "kim"
    env = {"HOME": str(user), "USERPROFILE": str(user), "GEMINI_CLI_HOME": ""}
    run_pps("setup", client, "--write", folder=folder, home=home, env=env)
    whole, earlier = (json.loads((user / file).read_text("utf-8")) for _ in range(2))
    del earlier["hooks"][event]
    write(user, file, json.dumps(earlier))
    run_pps("setup", client, "--write", folder=folder, home=home, env=env)
    assert json.loads((user / file).read_text("utf-8")) == whole
