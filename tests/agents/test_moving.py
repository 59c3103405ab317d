"""Each turn has the project that its conversation was in, and the session its client and branch."""

from pathlib import Path

import pytest
from support import jsonl, write
from test_capture import call, claude, repository, stored, user

from pps_sync import Memory
from pps_sync.home import Home


@pytest.fixture
def places(tmp_path):
    work = tmp_path / "work"
    tides = repository(work / "tides")
    lamps = repository(work / "lamps", "git@example.invalid:pier/lamps.git")
    return str(work), str(tides), str(lamps)


@pytest.fixture
def transcript(tmp_path):
    def make(rows):
        lines = (
            {"uuid": f"u{n}", "sessionId": "s", "timestamp": f"2026-03-02T10:00:{n:02}Z", **row}
            for n, row in enumerate(rows)
        )
        return write(tmp_path, "projects/work/s.jsonl", jsonl(*lines))

    return make


def converse(memory, transcript, rows, how):
    if how == "import":
        memory.import_from(transcript(rows))
        return
    for n, row in enumerate(rows):
        if isinstance(text := row["message"]["content"], str):
            hook = memory.capture.prompt if row["type"] == "user" else memory.capture.replies
            hook(text, session="s", transcript=transcript(rows[:n]), cwd=row["cwd"])


@pytest.mark.parametrize("how", ["hook", "import"])
def test_a_conversation_belongs_to_the_repository_it_entered_last(memory, transcript, places, how):
    work, tides, lamps = places
    rows = [user("start", cwd=work), claude("in tides", cwd=tides)]
    rows += [*call("Edit", file_path=f"{tides}/a.py"), user("back out", cwd=work)]
    converse(memory, transcript, [*rows, claude("stayed", cwd=work)], how)
    assert memory.capture.project(work, session="s") == "pier--tides"
    converse(memory, transcript, [*rows, claude("stayed", cwd=work), user("on", cwd=lamps)], how)
    assert {event["text"]: event.get("project") for event in stored(memory)} == {
        "start": memory.capture.project(work),
        **dict.fromkeys(["in tides", "Edited a.py", "back out", "stayed"], "pier--tides"),
        "on": "pier--lamps",
    }
    assert stored(memory, "session_project") == []


@pytest.mark.parametrize("how", ["hook", "import"])
def test_nothing_is_stored_after_entering_an_excluded_one(folder, home, transcript, places, how):
    work, tides, _ = places
    Memory.init(folder, home=home)
    Home(home).change_setting("capture_exclude", tides)
    rows = [user("start", cwd=work), claude("in tides", cwd=tides), user("about it", cwd=work)]
    with Memory(folder, home=home) as memory:
        converse(memory, transcript, rows, how)
        assert [event["text"] for event in stored(memory)] == ["start"]


def test_each_change_of_branch_is_noted_once(memory, transcript, places):
    branches = ["main", "main", "neap", "HEAD", "main"]
    path = transcript([user(f"{n}", cwd=places[1], gitBranch=b) for n, b in enumerate(branches)])
    memory.capture.replies(session="s", transcript=path)
    memory.import_from(path)
    assert [(e["client"], e.get("branch")) for e in stored(memory, "session_context")] == [
        ("claude-code", branch) for branch in ("main", "neap", None, "main")
    ]


def test_the_checkout_gives_the_branch_that_a_transcript_lacks(memory, places):
    for n, branch in enumerate(["main", "main", "neap", "main"]):
        write(Path(places[1]), ".git/HEAD", f"ref: refs/heads/{branch}\n")
        memory.capture.prompt(f"{n}", session="s", cwd=places[1], client="gemini-cli")
        memory.capture.replies("Done.", session="s", cwd=places[1], client="gemini-cli")
    assert [(e["client"], e["branch"]) for e in stored(memory, "session_context")] == [
        ("gemini-cli", branch) for branch in ("main", "neap", "main")
    ]
