"""A prompt's hook skips the stored part of a long transcript, and still stores the same."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from support import jsonl

from pps_sync.agents.clients.known import hooked

BEGAN = datetime(2026, 3, 2, 10, tzinfo=UTC)


class Conversation:
    """Plays a conversation as a client does: each hook runs, and then its line is written."""

    def __init__(self, memory, client, file, cwd):
        self.memory, self.client, self.file, self.cwd = memory, client, file, cwd
        self.lines = self.prompts = 0
        if client == "codex":
            self.write(type="session_meta", payload={"id": "s", "cwd": str(cwd), "git": {}})

    def write(self, **row):
        n, self.lines = self.lines, self.lines + 1
        row |= {"timestamp": (BEGAN + timedelta(seconds=n)).isoformat()}
        if self.client == "claude-code":
            row |= {"uuid": f"u{n}", "parentUuid": f"u{n - 1}", "sessionId": "s"}
            row |= {"cwd": str(self.cwd), "promptId": f"p{self.prompts}"}
        with self.file.open("ab") as stream:
            stream.write(jsonl(row).encode())

    def says(self, role, text, **more):
        if self.client == "claude-code":
            self.write(type=role, message={"content": text}, **more)
            return
        kind = "user_message" if role == "user" else "agent_message"
        payload = {"type": kind, "message": text, "turn_id": f"p{self.prompts}"}
        self.write(type="event_msg", payload=payload)

    def hook(self, method, text):
        where = {"session": "s", "transcript": self.file, "cwd": self.cwd, "client": self.client}
        return getattr(self.memory.capture, method)(text, prompt_id=f"p{self.prompts}", **where)

    def asks(self, text):
        self.prompts += 1
        self.hook("prompt", text)
        self.says("user", text)

    def answers(self, text):
        self.says("assistant", text)
        self.hook("replies", text)

    def goes_on_for_long(self):
        for _ in range(10):
            self.says("assistant", f"Reading {self.lines} of the tide table. " + "ebb flow " * 2000)
        self.answers(f"That was part {self.lines}.")

    def stored_prompts(self):
        return [e for e in self.memory.log.show(limit=1000) if e.get("role") == "user"]


def repository(path):
    subprocess.run(["git", "init", "-q", path], check=True)
    return path


@pytest.fixture(params=["claude-code", "codex"])
def talk(request, memory, tmp_path):
    talk = Conversation(memory, request.param, tmp_path / "s.jsonl", repository(tmp_path / "tides"))
    talk.asks("Chart the tides")
    talk.goes_on_for_long()
    talk.goes_on_for_long()
    return talk


def test_each_repeat_is_stored_once_without_reading_the_whole_transcript(talk, monkeypatch):
    for count in (1, 2, 3):
        with monkeypatch.context() as patch:
            patch.delattr(hooked(talk.client), "read_live")
            talk.asks("Chart the tides")
        assert len(talk.stored_prompts()) == 1 + count
        talk.answers(f"Charted, {count}.")
    assert [(e["text"], e["project"]) for e in talk.stored_prompts()] == [
        ("Chart the tides", "tides")
    ] * 4


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_password_that_the_agent_gave_is_masked_in_a_later_prompt(talk, is_interrupted):
    talk.says("assistant", "The password is now `k3lp-foam`.")
    if not is_interrupted:
        talk.goes_on_for_long()
    talk.asks("Log in with k3lp-foam")
    assert talk.stored_prompts()[-1]["text"] == "Log in with [masked]"


def test_a_rewritten_transcript_is_read_whole(talk):
    talk.file.write_bytes(
        talk.file.read_bytes().replace(b"Reading 15", b"Password is `k3lp-foam`.")
    )
    talk.asks("Log in with k3lp-foam")
    assert talk.stored_prompts()[-1]["text"] == "Log in with [masked]"


@pytest.mark.parametrize("talk", ["claude-code"], indirect=True)
def test_a_conversation_stays_in_the_repository_that_it_moved_to(talk, tmp_path):
    talk.cwd = repository(tmp_path / "buoys")
    talk.goes_on_for_long()
    talk.cwd = tmp_path / "drafts"
    talk.cwd.mkdir()
    talk.asks("Now paint them")
    assert talk.stored_prompts()[-1]["project"] == "buoys"


@pytest.mark.parametrize("talk", ["claude-code"], indirect=True)
def test_words_that_another_agent_sent_earlier_are_stored_once_as_the_users(talk):
    talk.says("user", "Check the buoy", turnOrigin="peer")
    talk.goes_on_for_long()
    talk.asks("Check the buoy")
    talk.answers("It floats.")
    assert sorted(e["text"] for e in talk.stored_prompts()) == ["Chart the tides", "Check the buoy"]
