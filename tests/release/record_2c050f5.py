"""Writes written-2c050f5/ with that release's own code.

mkdir ../release && git archive 2c050f5 | tar -x -C ../release
PYTHONPATH=../release:tests python -P -m release.record_2c050f5
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pps_sync
from release import tour
from release.record import HERE, keep_what_was_written, scratch_for_release

WRITTEN = HERE / "written-2c050f5"
PROJECT = "pier--tides"
TOKEN = "gh" + "p_" + "a1B2" * 9  # the release masked this
MISSED = "tide" + "9Xq4" * 3  # and stored this, which later rules mask
PURGED = ("skerry" + "7Kp2w9", "bollard" + "3Vn8z1", "capstan" + "5Rj6y4")  # by id, text, session
HIDDEN = "The spare oar is behind the shed."


def _tool(name, error=None, **given):
    result = {"type": "tool_result", "tool_use_id": "t", "content": error or "ok"}
    return [
        ("assistant", [{"type": "tool_use", "id": "t", "name": name, "input": given}]),
        ("user", [result | {"is_error": bool(error)}]),
    ]


def _conversations():
    """The lines of each session. "fork" begins with a copy of "hooked"."""
    opening = [
        ("user", "Always round the tide heights to centimetres."),
        ("assistant", "I will round them to centimetres."),
        ("user", f"Push with {TOKEN}, and the password is tulip42."),
        ("assistant", "Logged in with tulip42."),
    ]
    return {
        "hooked": [
            *opening,
            *_tool("Edit", file_path="tides.py"),
            *_tool("Bash", "Exit code 1\nAssertionError: 4.1 != 4.2", command="pytest"),
            ("user", f"Das Passwort ist {MISSED}"),
            ("assistant", f"I used {MISSED} for the harbour's server."),
            ("user", f"Das Kennwort lautet {PURGED[0]}"),
            ("assistant", "That opened it."),
            ("user", HIDDEN),
            ("assistant", "Noted."),
        ],
        "fork": [*opening, ("user", "Try metres instead."), ("assistant", "Metres it is.")],
        "imported": [
            *[("user", "yes"), ("assistant", "The table is printed.")] * 2,
            ("user", f"Log in with {PURGED[1]} <private>my own key</private>"),
            *_tool("Bash", command=f"./login {PURGED[1]}"),
            ("assistant", "The login worked."),
        ],
        "purged": [("user", f"Unlock {PURGED[2]}"), ("assistant", "It is unlocked.")],
    }


def write_transcripts(scratch):
    """Make a repository and its conversations, and return the directory of their transcripts."""
    repository, directory = scratch / "tides", scratch / "transcripts/projects/tides"
    (repository / ".git").mkdir(parents=True)
    (repository / ".git/HEAD").write_text("ref: refs/heads/main\n")
    remote = '[remote "origin"]\n\turl = git@example.invalid:pier/tides.git\n'
    (repository / ".git/config").write_text(remote)
    directory.mkdir(parents=True)
    for hour, (session, rows) in enumerate(_conversations().items(), 10):
        lines = (
            {
                "type": role,
                "uuid": f"{'hooked' if session == 'fork' and n < 4 else session}-{n}",
                "sessionId": session,
                "timestamp": f"2026-03-03T{hour}:00:{n:02}Z",
                "cwd": str(repository),
                "gitBranch": "main",
                "message": {"content": content},
            }
            for n, (role, content) in enumerate(rows)
        )
        text = "".join(json.dumps(line) + "\n" for line in lines)
        (directory / f"{session}.jsonl").write_text(text)
    return directory


def _capture(scratch, run):
    directory = write_transcripts(scratch)

    def hook(event, session, **more):
        call = {"hook_event_name": event, "session_id": session, "cwd": str(scratch / "tides")}
        call |= {"transcript_path": str(directory / f"{session}.jsonl"), **more}
        command = [sys.executable, "-P", "-c", "from pps_sync.cli import main; main()", "hook"]
        subprocess.run(command, input=json.dumps(call), text=True, check=True, capture_output=True)

    def id_of(words):
        return next(event["id"] for event in run("log show") if words in event["text"])

    old = "Keep the tables in feet."
    run("remember", f"'{old}' --project {PROJECT}")
    run("remember", f"'Keep the tables in metres.' --project {PROJECT} --replaces {id_of(old)}")
    run("remember", "'Write British English.' --everywhere")
    hook("SessionStart", "hooked", source="startup")
    hook("Stop", "hooked")
    hook("SessionEnd", "hooked", reason="exit")
    run("import", "transcripts/projects")
    hook("UserPromptSubmit", "untranscribed", prompt="How do we round the tide heights?")
    early = {"t": 1772445600000, "kind": "message", "ns": "personal", "id": "early-1"}
    early |= {"text": "Begin the tables.", "role": "user", "sessionId": "imported"}
    Path("folder/memory/log/2026-03-02.personal.cellar-3d4e5f.jsonl").write_text(
        json.dumps(early) + "\n"
    )
    run("import", "transcripts/projects")  # gives the early turn its project
    run("forget", id_of(HIDDEN))
    run("forget --purge", id_of(PURGED[0]))
    run("note write", f"knowledge/Login.md 'The login is {PURGED[1]} for now.'")
    run("forget --purge", f"--text {PURGED[1]} --in knowledge/Login.md")
    run("forget --purge", "--session purged")


def record():
    os.environ["PYTHONPATH"] = str(Path(pps_sync.__file__).resolve().parents[1])  # for the hooks
    with scratch_for_release() as scratch:
        run = tour.begin(scratch).run
        _capture(scratch, run)
        answers = {"told": run("told", "--session hooked")}
        run("backup", "whole.zip")
        with_paths = ("laid-down", "place.json")
        keep_what_was_written(scratch, run, WRITTEN, answers, "whole.zip", with_paths)


if __name__ == "__main__":
    record()
