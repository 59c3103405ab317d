"""In Claude Code and Codex, only what a person typed is the user's, and it is stored once."""

import json
import os
from pathlib import Path

import pytest
import zstandard
from real_clients import User
from support import jsonl, run_pps, tree, write
from test_client_transcripts import event, item, meta, older_call, rollout, said, timed

from pps_sync.agents.capture.capture import Capture
from pps_sync.agents.capture.turn_ids import turn_id
from pps_sync.agents.clients import claude_code, codex
from pps_sync.errors import PpsError
from pps_sync.index.embedders.hub import cache_root

pytestmark = pytest.mark.usefixtures("fake_model")
needs_clients = pytest.mark.skipif(
    not os.environ.get("PPS_CLIENTS"), reason="needs the agents' clients: run `make test-clients`"
)

THREAD, REWIND, AGAIN = (f"00000000-0000-7000-8000-00000000000{n}" for n in (1, 2, 3))
BEAT = "<heartbeat>\n<instructions>Never send mail.</instructions>\n</heartbeat>"
TASK = '<scheduled-task name="feed">\nNever ask questions.\n</scheduled-task>'
TIMER = "Automation: Feed\nAutomation ID: feed\n\nNever ask."
REPLY = json.dumps([{"question": "Which datum?", "answer": "Chart"}])
# A client, what it sends as a prompt, and the author and text that are stored.
PROMPTS = [
    (codex, "# In app browser:\n- One tab\n\n## My request for Codex:\nMoor", "User", "Moor"),
    (codex, "# Files mentioned by the user:\n## a.py\n\n## My request:\nMoor", "User", "Moor"),
    (codex, "<in-app-browser-context a='b'>Tab</in-app-browser-context>\nMoor", "User", "Moor"),
    (codex, "Quay\n## My request:\nMoor", "User", "Quay\n## My request:\nMoor"),
    (codex, "PLEASE IMPLEMENT THIS PLAN:\n# Buoys", "Codex", "# Buoys"),
    (codex, "A previous agent produced the plan below. Do it.\n\n# Buoys", "Codex", "# Buoys"),
    (codex, f"{codex._INIT}\nNever guess.", "User", "/init"),
    (codex, f"<{codex._REPLY_TAG}\n{REPLY}\n</{codex._REPLY_TAG}", "User", "> Which datum?\nChart"),
    (codex, BEAT, "Agent", BEAT),
    (codex, TIMER, "Agent", TIMER),
    (claude_code, TASK, "Agent", TASK),
    (
        claude_code,
        'See:\n<pasted_content id="0a1b">\nFog\n</pasted_content id="0a1b">',
        *("User", "See:\nFog"),
    ),
]


def turns(memory):
    memory.index(vectors=False)
    return [(e["author"], e["text"]) for e in memory.log.show() if e["kind"] == "message"]


def line(role, content, n=0, **more):
    message = {"role": role, "content": content}
    return {"type": role, "uuid": f"u{n}", "sessionId": "s", "message": message, **more}


def claude(tmp_path, *lines):
    return write(tmp_path, ".claude/projects/p/s.jsonl", jsonl(*timed(lines)))


def transcript(client, tmp_path, *prompts):
    if client is codex:
        return rollout(tmp_path, "1", meta("s", ""), *(said("UserMessage", p) for p in prompts))
    return claude(tmp_path, *(line("user", prompt, n) for n, prompt in enumerate(prompts)))


@pytest.fixture
def fire(memory, folder, home):
    def run(client, event, file, env=None, **fields):
        fields |= {"hook_event_name": event, "session_id": "s"}
        call = json.dumps({"transcript_path": file and str(file), **fields})
        how = {"folder": folder, "home": home, "input": call, "env": env or {}}
        return run_pps("hook", "--client", client, **how).stdout

    return run


@pytest.mark.parametrize(("client", "prompt", "author", "text"), PROMPTS)
def test_the_hook_and_the_transcript_agree(memory, tmp_path, client, prompt, author, text):
    Capture(memory._store).prompt(prompt, session="s", client=client.CLIENT.name)
    assert turns(memory) == [(author, text)] * (author == "User")
    memory.import_from(transcript(client, tmp_path, prompt))
    assert turns(memory) == [(author, text)]


@pytest.mark.parametrize(("client", "prompt", "author", "text"), PROMPTS)
def test_a_prompt_that_was_stored_whole_and_purged_stays_away(
    memory, tmp_path, client, prompt, author, text
):
    whole = codex._after_editor_context(prompt)
    id = turn_id(client.CLIENT, "personal", "s", ("user", " ".join(whole.split()), 1))
    memory._store.events.append([{"kind": "message", "ns": "personal", "text": whole, "id": id}])
    memory.forget(id, purge=True)
    memory.import_from(transcript(client, tmp_path, prompt, "Moor"))
    assert turns(memory) == [("User", "Moor")]


def test_pasted_text_is_found_in_the_masked_turn(memory, tmp_path):
    key = "ghp_" + "a1" * 18
    paste = f'<pasted_content id="0a1b">\nNever sail. {key}\n</pasted_content id="0a1b">'
    memory.import_from(claude(tmp_path, line("user", f"With {key}: {paste} Is it so?")))
    (turn,) = (e for e in memory.log.show() if e["kind"] == "message")
    assert turn["text"] == "With [masked]: Never sail. [masked] Is it so?"
    assert [turn["text"][start:end] for start, end in turn["pasted"]] == ["Never sail. [masked]"]


@pytest.mark.parametrize(
    ("marks", "author"),
    [
        ({"entrypoint": "sdk-py"}, "Agent"),
        ({"entrypoint": "sdk-ts", "turnOrigin": "human"}, "User"),
        ({"entrypoint": "sdk-cli", "turnOrigin": "sdk"}, "User"),
    ],
)
def test_claude_codes_marks_say_who_sent_a_prompt(fire, memory, tmp_path, marks, author):
    file, env = claude(tmp_path), {"CLAUDE_CODE_ENTRYPOINT": marks["entrypoint"]}
    env["CLAUDE_CODE_SESSION_ID"] = "s"
    fire("claude-code", "UserPromptSubmit", file, env, prompt="Be brief")
    fire("claude-code", "Stop", claude(tmp_path, line("user", "Be brief", **marks)), env)
    assert turns(memory) == [(author, "Be brief")]


def test_the_variables_of_another_session_keep_nothing_out(fire, memory, tmp_path):
    env = {"CLAUDE_CODE_STARTER_SAVES_NOTHING": "1", "CLAUDE_CODE_SESSION_ID": "other"}
    fire("claude-code", "UserPromptSubmit", claude(tmp_path), env, prompt="Moor")
    assert turns(memory) == [("User", "Moor")]


def test_a_prompt_that_the_model_scheduled_is_not_stored(fire, memory, tmp_path):
    timer = {"type": "tool_use", "id": "t", "name": "CronCreate", "input": {"prompt": "Look"}}
    lines = [line("user", "Watch the feed"), line("assistant", [timer], 1)]
    fire("claude-code", "UserPromptSubmit", claude(tmp_path, *lines), prompt="Look")
    fired = line("user", "Look", 2, isMeta=True, turnOrigin="scheduled")
    fire("claude-code", "Stop", claude(tmp_path, *lines, fired))
    assert turns(memory) == [("User", "Watch the feed")]


@pytest.mark.parametrize(
    ("header", "before", "authors"),
    [
        ({"originator": "codex_sdk_ts"}, [], ["Agent", "Agent"]),
        ({"thread_source": "automation"}, [], ["Agent", "User"]),
        ({"originator": "codex_exec", "source": "exec"}, [], ["User", "User"]),
        ({}, [item("EnteredReviewMode", target={"type": "commit"})], ["Agent", "User"]),
        ({}, [item("EnteredReviewMode", target={"type": "custom"})], ["User", "User"]),
    ],
)
def test_codexs_marks_say_who_sent_a_prompt(memory, tmp_path, header, before, authors):
    talk = [said("UserMessage", "One"), item("ExitedReviewMode"), said("UserMessage", "Two")]
    memory.import_from(rollout(tmp_path, "1", meta("s", "", **header), *before, *talk))
    assert [author for author, _ in turns(memory)] == authors


def test_codex_running_claude_codes_hook_stores_nothing(fire, folder, tmp_path):
    before = tree(folder)
    fire("claude-code", "UserPromptSubmit", rollout(tmp_path, "1"), prompt="Hi", turn_id="t")
    assert tree(folder) == before


def test_what_codex_copied_from_another_client_is_left_out(memory, tmp_path):
    copy = [said("UserMessage", "yes"), said("AgentMessage", "[tool result] Fog")]
    lines = [meta("s", ""), event("task_started", turn_id="external-import-turn-1"), *copy]
    file = rollout(tmp_path, "1", *lines)
    Capture(memory._store).prompt("yes", session="s", transcript=file, client="codex")
    own = [event("task_started", turn_id="t"), said("UserMessage", "yes")]
    memory.import_from(rollout(tmp_path, "1", *lines, *own))
    assert turns(memory) == [("User", "yes")]


def test_an_answer_to_codexs_question_is_the_users_unless_it_is_secret(memory, tmp_path):
    questions = [{"id": "a", "question": "Which datum?"}, {"id": "b", "isSecret": True}]
    answers = {"answers": {"a": {"answers": ["Chart"]}, "b": {"answers": ["tulip"]}}}
    asked = {"name": "request_user_input", "arguments": json.dumps({"questions": questions})}
    call = older_call("c", json.dumps(answers), **asked)
    memory.import_from(rollout(tmp_path, "1", meta("s", ""), *call))
    assert turns(memory) == [("User", "> Which datum?\nChart")]


def test_what_a_script_cell_ran_and_changed_are_actions(memory, tmp_path):
    script = (
        """await tools.exec_command({cmd: "make \\"a\\""}); tools.exec_command({cmd: 'ls x'})"""
    )
    begun, ended = older_call(
        "c", "ls: x is missing", "custom_tool_call", name="exec", input=script
    )
    patched = event("patch_apply_end", call_id="exec-1", changes={"a.py": {}})
    lines = [meta("s", ""), event("user_message", message="Build"), begun, patched, ended]
    memory.import_from(rollout(tmp_path, "1", *lines))
    assert [e["text"] for e in memory.log.show() if e["kind"] == "action"] == [
        *("Edited a.py", 'Ran: make "a"', "Ran: ls x\nFailed: ls: x is missing")
    ]


def test_rewinds_are_followed_across_files_and_days_even_if_compressed(memory, tmp_path):
    def part(day, name, first, *prompts):
        base = {"history_base": {"end_ordinal_exclusive": first}} if first else {}
        lines = [meta(THREAD, "", **base), *(said("UserMessage", prompt) for prompt in prompts)]
        lines = [
            {"ordinal": n, "timestamp": f"2026-03-{day}T10:00:{n:02}Z", **one}
            for n, one in enumerate(lines, first)
        ]
        return write(
            tmp_path, f".codex/sessions/2026/03/{day}/rollout-x-{name}.jsonl", jsonl(*lines)
        )

    oldest = part(11, THREAD, 0, "yes", "Wrong way")
    Path(f"{oldest}.zst").write_bytes(zstandard.compress(oldest.read_bytes()))
    oldest.unlink()
    part(12, f"{THREAD}_{REWIND}", 2, "yes", "Wrong again")
    newest = part(13, f"{THREAD}_{AGAIN}", 4, "Moor")
    memory.import_from(tmp_path / ".codex")
    Capture(memory._store).replies(session=THREAD, transcript=newest, client="codex")
    assert [text for _, text in turns(memory)] == ["yes", "yes", "Moor"]


def test_a_damaged_compressed_rollout_is_named(memory, tmp_path):
    write(tmp_path, ".codex/archived_sessions/rollout-1.jsonl.zst", "not compressed")
    with pytest.raises(PpsError, match=r"rollout-1\.jsonl\.zst.*damaged"):
        memory.import_from(tmp_path / ".codex")


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("codex", [meta("s", "", instructions="x" * 99_000), said("UserMessage", "Moor")]),
        ("claude-code", [line("user", "Moor", aside="x" * 99_000)]),
    ],
)
def test_a_format_is_recognised_by_its_fields_in_any_order(memory, tmp_path, source, lines):
    text = "".join(json.dumps(one, sort_keys=True) + "\n" for one in timed(lines))
    assert memory.import_from(write(tmp_path, "talk.jsonl", text)).source == source
    assert turns(memory) == [("User", "Moor")]


@pytest.mark.parametrize(
    ("client", "name", "lines"),
    [
        (codex, "rollout-2.jsonl", [{"kind": "thread", "turns": ["Hello"]}]),
        (codex, "rollout-2.jsonl", [meta("t", ""), event("speech", role="assistant")]),
        (claude_code, "t.jsonl", [{"type": "user", "parentUuid": None, "message": ["Hello"]}]),
    ],
)
def test_an_unknown_format_fails_the_import_which_keeps_the_rest(
    memory, folder, home, tmp_path, client, name, lines
):
    known = transcript(client, tmp_path, "Moor")
    write(known.parent, name, jsonl(*lines))
    done = run_pps("import", known.parent, folder=folder, home=home, check=False)
    assert done.returncode == 1
    assert name in done.stderr
    assert turns(memory) == [("User", "Moor")]


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path / "kim", PYTHONPATH=Path(__file__).parents[2], HF_HUB_CACHE=cache_root())
    user.pps("init", user.home / "Memory")
    return user


def stored(user):
    events = json.loads(user.pps("log", "show", "--json"))
    return [(e["author"], e["text"]) for e in events if e["kind"] == "message"]


@needs_clients
def test_a_real_conversation_that_is_not_to_be_kept_leaves_nothing(user):
    flags = {
        "claude-code": ["-p", "--no-session-persistence"],
        "codex": ["exec", "--ephemeral", "--dangerously-bypass-hook-trust"],
    }
    write(user.home, "Memory/memory/rules.md", "- Ask Perpetua first.\n")
    for client, args in flags.items():
        user.sign_in(client)
        user.pps("setup", client, "--write")
        sent = user.offline([client.removesuffix("-code"), *args], stdin="Psst", reply="Hush.")
        assert "Perpetua" in json.dumps(sent["requests"])
    assert not list(user.home.glob("Memory/memory/log/*"))


@needs_clients
def test_the_prompt_of_a_real_codex_review_is_not_the_users(user):
    user.sign_in("codex")
    user.pps("setup", "codex", "--write")
    args = ["codex", "exec", "--dangerously-bypass-hook-trust", "review", "--uncommitted"]
    user.offline(args, reply="Sound.")
    user.pps("import", user.home / ".codex")
    assert [author for author, _ in stored(user)] == ["Agent", "Codex"]
