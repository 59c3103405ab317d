"""Each LLM back end, from `Memory.reflect` to the folder."""

import json
import logging
import re
import shlex
import time

import msgspec
import pytest
from llm_server import FAULTS, GOOD, LlmServer, isolate, quotes, says, status
from support import FakeClock, run_pps, tree

from pps_sync import Memory
from pps_sync.home.settings import save_setting
from pps_sync.reflect.writers.llm import llm_writer

HTTP = ["openai:small", "anthropic:small"]
COMMAND_FAULTS = {  # the script, and the message
    "time-out": ("sleep 30", "writer_timeout_seconds"),
    "rate limit": ("echo 'Error: 429 rate limit' >&2; exit 1", "429"),
    "refusal": ("echo 'I cannot help with that.'", "not a JSON object"),
    "cut-off": (f"echo {shlex.quote(GOOD[:60])}", "cut off"),
    "other JSON": ("""echo '{"answer": 4}'""", "the reply"),
}


@pytest.fixture
def server(monkeypatch):
    with LlmServer() as started:
        isolate(monkeypatch, started)
        yield started


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    for client in ("openai", "anthropic"):  # they take no clock
        monkeypatch.setattr(f"{client}._base_client.time", _Unhurried(taken))
    return taken


class _Unhurried:
    def __init__(self, taken):
        self.sleep = taken.append

    def __getattr__(self, name):
        return getattr(time, name)


@pytest.fixture
def changes(monkeypatch, pauses):
    """Settings that replace the device's, such as a time-out of under a second."""
    values = {}
    monkeypatch.setattr(
        "pps_sync.reflect.writers.llm.llm_writer",
        lambda given, wrap: llm_writer(
            msgspec.structs.replace(given, **values), sleep=pauses.append, wrap=wrap
        ),
    )
    return values


@pytest.fixture
def opened(server, changes, folder, home, fake_model):
    """Opens a memory in which all three jobs are due."""

    def open_with(writer, **settings):
        Memory.init(folder, home=home)
        usual = {"writer": writer, "writer_url": server.url, "summary_turns": 2, "crystal_turns": 1}
        for name, value in (usual | settings).items():
            save_setting(home / "settings.toml", name, str(value))
        memory = Memory(folder, home=home, clock=FakeClock())
        for text in ("I avoid peanuts.", "Then no satay at the picnic."):
            memory.log.add(text, kind="message", author="Ana")
        return memory

    return open_with


def assert_fails_cleanly(memory, words):
    before = tree(memory.folder)
    work = memory.reflect().work
    assert {one.outcome for one in work} == {"failed"}, words
    assert tree(memory.folder) == before, words
    state = memory.status().reflection
    assert state.backlog == {"crystal": 2, "summary": 2, "distil": 2}
    assert words in state.last_failure.message


def assert_catches_up(memory):
    done = memory.reflect()
    assert [(one.outcome, one.events) for one in done.work] == [("done", 2)] * 3
    (fact,) = memory.facts.list()
    assert (fact["value"], fact["writer"]) == ("No peanuts", done.writer)
    assert (memory.reflect().work, memory.status().reflection.last_failure) == ([], None)


@pytest.mark.parametrize("writer", HTTP)
def test_a_failing_server_loses_nothing(writer, server, opened, changes, pauses):
    with opened(writer) as memory:
        for fault in ("time-out", "rate limit", "refusal", "cut-off", "other JSON"):
            server.answer, _, _, words = FAULTS[fault]
            changes["writer_timeout_seconds"] = 0.1 if fault == "time-out" else 30
            pauses.clear()
            assert_fails_cleanly(memory, words)
            assert 0 < pauses[0] < pauses[1], fault
        server.answer = says(GOOD)
        assert_catches_up(memory)


def test_a_failing_command_loses_nothing(opened, changes, tmp_path):
    script = tmp_path / "model.sh"
    with opened(f"command:sh {shlex.quote(str(script))}") as memory:
        for fault, (code, words) in COMMAND_FAULTS.items():
            script.write_text(code)
            changes["writer_timeout_seconds"] = 0.1 if fault == "time-out" else 30
            assert_fails_cleanly(memory, words)
        script.write_text(f"echo {shlex.quote(GOOD)}")
        assert_catches_up(memory)


def test_a_day_longer_than_the_context_is_read_whole(server, opened):
    server.answer = quotes
    with opened(HTTP[0], writer_context_tokens=2048) as memory:
        for number in range(12):
            memory.log.add(f"Buoy {number} {'is adrift ' * 70}.")
        done = memory.reflect()
        sent = {text for request in server.requests for text in request.texts}
        assert sent >= {e["text"] for e in memory.log.show() if e["kind"] in ("note", "message")}
        assert len([one for one in done.work if one.job == "distil"]) > 1
        assert memory.status().reflection.backlog["distil"] == 0


def test_a_turn_that_is_always_refused_holds_up_no_later_day(server, opened):
    def squeamish(handler):
        (says("", "refused") if "satay" in handler.material else quotes)(handler)

    server.answer = squeamish
    with opened(HTTP[0]) as memory:
        memory.log.add("The ferry leaves at dawn.", t=FakeClock().now + 86_400_000)
        assert [one.outcome for one in memory.reflect().work] == ["failed"] * 3 + ["done"]


def assert_nowhere(secret, memory, *shown):
    assert secret not in str([*shown, memory.status(), tree(memory.folder)])
    assert secret not in next(memory.home.rglob("reflect.json")).read_text()


@pytest.mark.parametrize("writer", HTTP)
def test_a_key_that_a_server_repeats_is_kept_nowhere(writer, server, opened, monkeypatch, caplog):
    monkeypatch.setattr("keyring.get_password", lambda *entry: "tulip-bulb")
    caplog.set_level(logging.INFO)
    echo = json.dumps(json.loads(GOOD) | {"summary": "Ana avoids peanuts, tulip-bulb"})
    with opened(writer) as memory:
        for server.answer in (status(401, "tulip-bulb?"), says("tulip-bulb?"), says(echo)):
            assert_nowhere("tulip", memory, memory.reflect(), caplog.text)
        assert "tulip-bulb" in str(server.requests[0].headers)
        assert memory.status().reflection.backlog["summary"] == 0


def test_a_key_in_a_command_line_is_shown_nowhere(opened, tmp_path):
    (script := tmp_path / "model.sh").write_text('echo "$2 has expired" >&2; exit 1')
    with opened(f"command:sh {shlex.quote(str(script))} --key tulip") as memory:
        done = memory.reflect()
        shown = run_pps("status", folder=memory.folder, home=memory.home).stdout
        assert "has expired" in shown
        assert_nowhere("tulip", memory, done, shown)


def tells(memory, server, text, value, *, replaces=(), project=None, **more):
    """A day later Ana says `text`, and the model finds `value` in it. Gives what it was shown."""
    memory._store.clock.now += 86_400_000
    event = {"kind": "dictation", "ns": "personal", "text": text, "author": "Ana"}
    memory._store.events.append([event | ({"project": project} if project else {})])

    def answer(handler):
        shown = re.findall(r"(?m)^\((\d+)\) (.*)$", handler.material)
        numbers = [int(n) for n, line in shown if any(old in line for old in replaces)]
        fact = {"type": "decision", "subject": "Ana", "value": value, "lines": [1]}
        relation = {"subject": "Ana", "predicate": "USES", "object": value.split()[-1], "lines": 1}
        found = {"facts": [fact | {"replaces": [*numbers, 99]} | more], "relations": [relation]}
        says(json.dumps(found))(handler)

    server.answer = answer
    assert [one.outcome for one in memory.reflect().work] == ["done"]
    return server.requests[-1].material


@pytest.fixture
def caught_up(opened):
    with opened(HTTP[0]) as memory:
        memory.reflect()
        yield memory


def decisions(memory):
    return {(f["value"], f.get("project")) for f in memory.facts.list(type="decision")}


def test_a_new_fact_replaces_the_old_until_the_old_is_said_again(caught_up, server):
    memory = caught_up
    tells(memory, server, "The tide tables go in Postgres.", "keeps tide tables in Postgres")
    for old, new in (("Postgres", "SQLite"), ("SQLite", "Postgres")):
        value = f"keeps tide tables in {new}"
        tells(memory, server, f"Move the tide tables to {new}.", value, replaces=[f"in {old}"])
        assert decisions(memory) == {(value, None)}
        assert [f["value"] for f in memory.facts.list(limit=1)] == [value]
        assert old not in str(memory.facts.search(f"tide tables {old}"))
        for current in (memory.texture.explore("Ana"), memory.texture.recent()):
            texts = " ".join(fact.text for fact in current)
            assert (f"uses {new}" in texts, value in texts, old in texts) == (True, True, False)
        told = memory.recall(f"Ana keeps tide tables in {old}").text
        assert f"keeps tide tables in {old}" not in told and f"uses {old}" not in told
        history = memory.texture.explore("Ana", superseded=True)
        assert any(old in fact.text and fact.superseded_by for fact in history)


def test_a_fact_replaces_none_of_another_project(caught_up, server):
    caught_up.entities.create("personal")  # only an entity reflects on talk in projects
    memory, old, new = caught_up, "keeps tables in Postgres", "keeps tables in SQLite"
    tells(memory, server, "Keep tables in Postgres.", old, project="tides")
    shown = tells(memory, server, "Keep tables in SQLite.", new, replaces=[old], project="buoys")
    assert "Postgres" not in shown
    tells(memory, server, "Always use uv.", "uses uv", project="buoys", everywhere=True)
    assert decisions(memory) == {(old, "tides"), (new, "buoys"), ("uses uv", None)}
